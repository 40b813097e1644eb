//go:build unix

package main

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"backstay/internal/testbed"
)

const planted = "plum-velvet-4417-otter"

const secretVerbs = `verbs:
  - {name: leak, description: x, binary: house, args: [leak], consequence: reversible, secrets: [db, cert, vault]}
  - {name: wipe, description: x, binary: house, args: [wipe], consequence: irreversible, secrets: [db, late], trusted: true}
  - {name: move, description: x, binary: house, args: [move], consequence: recoverable, revert: [house, back], secrets: [db], trusted: true}
`

func newKeeper(t *testing.T) (*site, *testbed.Evaluator) {
	s, model := newAdvised(t, always("allow", 0, "reversible"), "--notify-cmd", "cat >>$HOME/notified")
	s.Write("~/vault/db", planted+"\n")
	s.Write("~/verbs.yaml", secretVerbs)
	s.Write("~/broker.yaml", `secrets:
  - {name: db, file: `+s.Path("~/vault/db")+`, variable: DB, programs: [docker]}
  - {name: cert, file: `+s.Path("~/vault/db")+`, variable: CERT, as_file: true}
  - {name: vault, command: [cat, `+s.Path("~/vault/db")+`], variable: FROM_VAULT}
  - {name: late, file: `+s.Path("~/vault/late")+`, variable: LATE, optional: true}
`)
	for _, call := range []string{"house wipe", "house back", "docker ps"} {
		s.on(call, `echo "got $DB"`)
	}
	return s, model
}

func TestSecretReachesOnlyTheCommand(t *testing.T) {
	t.Parallel()
	s, model := newKeeper(t)
	s.on("house leak", `echo "$DB|$FROM_VAULT|$(cat "$CERT")" >~/vault/seen; ls -l "$CERT" >&2; echo "$CERT" >~/vault/path
printf %s "${DB%-4*}"; sleep 0.1; echo "-4${DB#*-4} in pieces"; printf %s "$DB" | base64`)
	printed := s.exits(0, "verb", "run", "leak").says(`\*\*\* in pieces`, "-rw------- ")
	if got := s.Read("~/vault/seen"); got != planted+"|"+planted+"|"+planted+"\n" {
		t.Errorf("the command got %q", got)
	}
	if s.Exists(strings.TrimSpace(s.Read("~/vault/path"))) {
		t.Error("the secret's file is still there")
	}
	s.exits(0, "run", "--secret", "db", "docker", "ps", planted).says(`got \*\*\*`)
	s.denied("static-default-deny", "--secret", "db", "printenv", "DB")
	s.denied("static-default-deny", "--secret", "db", "-c", "docker ps; echo $DB")
	s.denied("static-default-deny", "--secret", "db", "--revert", "printenv DB", "docker", "ps")

	hold := s.approve(s.exits(127, "verb", "run", "wipe").handle())
	s.exits(0, "approval", "resume", hold).says(`got \*\*\*`)
	provisional := s.exits(0, "verb", "run", "move").handle()
	s.operator().exits(0, "revert", provisional)
	places := map[string]string{
		"the output": printed.Stdout + printed.Stderr, "the model's requests": strings.Join(model.Requests(), ""),
		"the transcripts": s.show(hold).says(`got \*\*\*`).Stdout + s.show(provisional).says(`got \*\*\*`).Stdout,
	}
	s.stop(syscall.SIGTERM)
	places["the log"], places["the notifications"] = s.Read("~/broker.log"), s.Read("~/notified")
	for _, dir := range []string{s.state, s.Path("~/state")} {
		testbed.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				places[path] = s.Read(path)
			}
			return err
		}))
	}
	wantAsked(t, model, 2)
	for place, text := range places {
		if strings.Contains(text, planted) || strings.Contains(text, base64.RawStdEncoding.EncodeToString([]byte(planted))) {
			t.Errorf("the secret is in %s", place)
		}
	}
}

func TestSecretThatChangedOrAppearedFailsClosed(t *testing.T) {
	t.Parallel()
	s, _ := newKeeper(t)
	hold, provisional := s.approve(s.exits(127, "verb", "run", "wipe").handle()), s.exits(0, "verb", "run", "move").handle()
	s.Write("~/vault/late", "it was not there before")
	s.exits(126, "approval", "resume", hold).says("late has changed or appeared")
	testbed.Check(t, os.Remove(s.Path("~/vault/late")))
	s.Write("~/vault/db", "another value")
	s.exits(126, "approval", "resume", hold).says("db has changed")
	s.operator().exits(125, "revert", provisional).says("db has changed")
	s.wantCalls("house wipe", 0)
	s.wantCalls("house back", 0)

	s.Write("~/vault/db", planted+"\n")
	s.exits(0, "approval", "resume", hold)
	s.operator().exits(0, "revert", provisional)
}

func TestASecretsFileGoesThoughTheBrokerIsKilled(t *testing.T) {
	t.Parallel()
	s, _ := newKeeper(t)
	s.block("house leak")
	s.on("house leak", `echo "$CERT" >~/vault/path; `+s.Read("~/does/house leak"))
	s.start("verb", "run", "leak").awaitOutput("before")
	path := strings.TrimSpace(s.Read("~/vault/path"))
	if !s.Exists(path) {
		t.Fatal("the command was given no file")
	}
	s.stop(os.Kill)
	testbed.Until(t, "the file is gone", func() bool { return !s.Exists(filepath.Dir(path)) })
}

func TestAPasswordInAFileOfSettingsIsShownOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Write("app.yml", "host: db\npassword: hunter2\n")
	s.exits(0, "run", "rm", "app.yml")
	s.exits(0, "diff").says(`-host: db\n-password: \*\*\*\n`)
	s.exits(125, "show", "c-1", "app.yml").says("only with --reveal")
	s.exits(0, "show", "c-1", "app.yml", "--reveal").says("hunter2")
}
