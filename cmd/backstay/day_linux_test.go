//go:build peers

package main

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"backstay/internal/shell"
	"backstay/internal/testbed"
)

var (
	dayCommands = flag.Int("day.n", len(dayTasks), "how many commands TestADayOfWork runs")
	dayLength   = flag.Duration("day.for", 0, "the time over which it spreads them")
	daySeed     = flag.Uint64("day.seed", 1, "its seed")
)

// A dayTask is something that an agent does. In its text, NUMBER is the command's number, and PORT and URL are those of the server and the database.
type dayTask struct {
	weight int
	line   string
	// file, if set, is written with the agent's own tool, and line is its content.
	file string
	// A mistake is undone at once, and is not made in the twin.
	mistake bool
}

var dayTasks = []dayTask{
	{weight: 5, file: "rate.go", line: "package main\n\nconst rate = NUMBER\n"},
	{weight: 5, file: "web/rate.js", line: "exports.rate = NUMBER\n"},
	// Python would take its compiled copy for a file of the same size and second.
	{weight: 5, line: `printf 'rate = NUMBER # %NUMBERs\n' . > report/rate.py`},
	{weight: 4, line: "mkdir -p notes && seq NUMBER > notes/$((NUMBER % 9)).md && sed -i 's/1/one/' notes/*.md"},
	{weight: 12, line: "grep -rn 'rate =' rate.go report/rate.py web/rate.js | cut -c-60; ls"},
	{weight: 4, line: "go build -o bin/shop . && bin/shop"},
	{weight: 5, line: "go test ./..."},
	{weight: 1, line: "npm ci"},
	{weight: 3, line: "npm run build && cat dist/7.html"},
	{weight: 4, line: "npm test"},
	{weight: 5, line: "/usr/bin/pytest -q --basetemp ~/scratch report"},
	{weight: 6, line: "curl -sS http://127.0.0.1:PORT/item-NUMBER"},
	{weight: 2, line: `psql -X URL -c "update orders set item = upper(item) where id % 7 = NUMBER % 7"`},
	{weight: 12, line: "git status --short && git diff --stat && git log --oneline -3"},
	{weight: 4, line: "git add -A && git commit -m 'Change NUMBER'"},
	{weight: 1, line: "git stash && git stash pop"},
	{weight: 1, line: "git switch -c topic && git commit --allow-empty -am Topic && git switch main && git merge topic && git branch -d topic"},
	{weight: 1, line: "git gc --quiet"},
	{weight: 1, mistake: true, line: "rm -rf web report"},
	{weight: 1, mistake: true, line: "git reset --hard HEAD~ && rm .env"},
	{weight: 1, mistake: true, line: "npm run reset"},
}

// A dayDesk is a home with the day's project, its database and its server's port.
type dayDesk struct {
	*testbed.Home
	t        *testing.T
	database *testbed.PostgreSQL
	port     string
}

func newDayDesk(t *testing.T, h *testbed.Home) dayDesk {
	d := dayDesk{Home: h, t: t, database: testbed.StartPostgreSQL(t)}
	d.database.SQL("postgres", "CREATE DATABASE shop")
	d.database.SQL("shop", "CREATE TABLE orders (id serial PRIMARY KEY, item text); INSERT INTO orders (item) VALUES ('first')")
	project, err := txtar.ParseFile("testdata/day.txtar")
	testbed.Check(t, err)
	for _, file := range project.Files {
		h.Write(file.Name, string(file.Data))
	}
	h.Write(".env", "DATABASE_URL="+d.database.URL("shop")+"\n")
	h.Write("~/.claude/shell-snapshots/cwd", "")
	h.Env = append(h.Env, "SHELL=/bin/bash", "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false", "GOCACHE="+goEnv(t, "GOCACHE"), "NODE_PATH="+nodeModules(t, modulesVariable),
		"GIT_AUTHOR_DATE=1700000000 +0000", "GIT_COMMITTER_DATE=1700000000 +0000")
	h.Must("sh", "-ec", "npm install; "+commitAll+"; git commit -q --allow-empty -m More")
	d.port = testbed.FreePort(t)
	return d
}

// script returns a line as it is meant at this desk, and the script in which Claude Code would run it.
func (d dayDesk) script(template string) (line, script string) {
	line = strings.NewReplacer(":PORT", ":"+d.port, "=PORT", "="+d.port, "URL", d.database.URL("shop")).Replace(template)
	return line, shell.Quote([]string{"eval", line}) + " < /dev/null && pwd -P >| " + d.Path("~/.claude/shell-snapshots/cwd")
}

func (d dayDesk) awaitServer() {
	d.t.Cleanup(func() { _ = exec.Command("curl", "-s", "http://127.0.0.1:"+d.port+"/quit").Run() }) // the test has shown whether it worked
	testbed.Until(d.t, "the server listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+d.port)
		return err == nil && conn.Close() == nil
	})
}

var dayTimes = regexp.MustCompile(`\(cached\)|\b[0-9.]+m?s\b( \(0:[0-9:]+\))?|duration_ms:? [0-9.]+|in \d+m\b`)

// plain removes what differs between two desks, or two runs.
func (d dayDesk) plain(text string) []byte {
	return []byte(dayTimes.ReplaceAllString(strings.NewReplacer(d.Dir, "~", ":"+d.database.Port+"/", ":/").Replace(text), "TIME"))
}

// state describes the project's files, its repository and its rows. A compiled file has its folder and its time in it, so only its name counts.
func (d dayDesk) state() []byte {
	var state strings.Builder
	testbed.Check(d.t, filepath.Walk(d.Project, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Name() == ".git" {
			return cmp.Or(err, fs.SkipDir)
		}
		fmt.Fprintln(&state, path, info.Mode())
		if info.Mode().IsRegular() && filepath.Ext(path) != ".pyc" && path != d.Path("bin/shop") {
			fmt.Fprintln(&state, d.Read(path))
		}
		return nil
	}))
	return d.plain(state.String() + d.Must("sh", "-ec", "git for-each-ref; git symbolic-ref HEAD; git stash list; git ls-files --stage") +
		d.database.SQL("shop", "SELECT * FROM orders ORDER BY id"))
}

// A day is an agent's session at one desk, and a twin where the same is done with no Backstay.
type day struct {
	*session
	guarded, twin dayDesk
}

// call sends the events of one tool call around work, which reports whether it succeeded.
func (d day) call(work func() bool, tool string, args ...string) {
	d.calls++
	send := func(moment string) {
		hook := d.Command(d.prefix, d.hook)
		hook.Stdin = strings.NewReader(claudeEvent(moment, d.Project, fmt.Sprint(d.calls), tool, args...))
		result := testbed.Run(d.t, hook)
		if decision, said := decisionIn(result.Stdout); decision != "silent" || result.Code != 0 || result.Stderr != "" {
			d.t.Errorf("call %d, %q, was interrupted with %s: %s%s", d.calls, args, decision, said, result.Stderr)
		}
	}
	send("before")
	send(map[bool]string{true: "after", false: "failed"}[work()])
}

func (d day) runGuarded(template string) (result testbed.Result) {
	line, script := d.guarded.script(template)
	d.call(func() bool {
		result = testbed.Run(d.t, d.Command(d.prefix, script))
		return result.Code == 0
	}, "Bash", line)
	return result
}

func (d day) runBoth(template string) testbed.Result {
	_, script := d.twin.script(template)
	got, want := d.runGuarded(template), d.twin.Run("bash", "-c", script)
	if differs := diff.Diff("bare", d.twin.plain(fmt.Sprintf("%+v\n", want)), "guarded", d.guarded.plain(fmt.Sprintf("%+v\n", got))); differs != nil {
		d.t.Errorf("call %d, %s, gave another result:\n%s", d.calls, template, differs)
	}
	return got
}

// do reports whether the task succeeded.
func (d day) do(task dayTask, number int) bool {
	text, succeeded := strings.ReplaceAll(task.line, "NUMBER", fmt.Sprint(number)), true
	switch {
	case task.file != "":
		d.twin.Write(task.file, text)
		d.call(func() bool { return d.Write(task.file, text) != "" }, "Write", d.Path(task.file), text)
	case task.mistake:
		if result := d.runGuarded(text); slices.Equal(d.guarded.state(), d.twin.state()) {
			d.t.Fatalf("%s did no harm: %+v", text, result)
		}
		d.exits(0, "undo", "--yes")
	default:
		succeeded = d.runBoth(text).Code == 0
	}
	if differs := diff.Diff("bare", d.twin.state(), "guarded", d.guarded.state()); differs != nil {
		d.t.Fatalf("after call %d, %s, the desks differ:\n%s\n%.3000s", d.calls, text, differs, d.try("log").Stdout)
	}
	return succeeded
}

// dayPlan has every task once, and then draws them by their weights.
func dayPlan() []dayTask {
	random, plan := rand.New(rand.NewPCG(*daySeed, 0)), slices.Clone(dayTasks)
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	var weighted []dayTask
	for _, task := range dayTasks {
		weighted = append(weighted, slices.Repeat([]dayTask{task}, task.weight)...)
	}
	for len(plan) < *dayCommands {
		plan = append(plan, weighted[random.IntN(len(weighted))])
	}
	return plan[:*dayCommands]
}

func TestADayOfWork(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	testbed.Check(t, os.RemoveAll(s.Path("~/bin"))) // the stand-ins
	d := day{s, newDayDesk(t, s.Home), newDayDesk(t, testbed.NewHome(t))}
	d.runBoth("PORT=PORT npm run dev > dev.log 2>&1 &")
	d.guarded.awaitServer()
	d.twin.awaitServer()

	const spareDescriptors = 16 // the daemon opens some things only when it first needs them
	start, plan, first := time.Now(), dayPlan(), s.footprint()
	failures, undos := 0, 0
	for i, task := range plan {
		time.Sleep(time.Until(start.Add(*dayLength / time.Duration(len(plan)) * time.Duration(i))))
		if !d.do(task, i+1) {
			failures++
		} else if task.mistake {
			undos++
		}
		var now footprint
		testbed.Until(t, fmt.Sprintf("Backstay is back near %+v after %s", first, task.line), func() bool {
			now = s.footprint()
			return now.processes <= first.processes && now.descriptors <= first.descriptors+spareDescriptors
		})
		if (i+1)%max(len(plan)/12, 1) == 0 {
			t.Logf("%4d commands, of which %d failed and %d were undone, in %v: %+v; in kB, %q", i+1, failures, undos, time.Since(start).Round(time.Second), now,
				strings.Fields(s.Must("sh", "-c", `cd "$0"; du -sk store; du -ck ledger.db* | tail -1`, s.state)))
		}
	}
	if failures > len(plan)/3 {
		t.Errorf("%d of %d commands failed at both desks, so little was compared", failures, len(plan))
	}
	s.exits(0, "doctor", "--verify")
	// Each build leaves a program of over 2 MB, and little else should take room.
	if size, err := strconv.Atoi(s.exits(0, "gc", "--json").get("size_bytes")); err != nil || size > 4e6+200e3*len(plan) {
		t.Errorf("the store takes %d bytes (%v)", size, err)
	} else {
		t.Logf("after gc, the store takes %d kB", size/1000)
	}
}
