package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pkg/xattr"
)

// sh runs a script in the workspace, and returns what it prints.
func (f *fixture) sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = f.work
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func TestAFileComesBackAsWhatItWas(t *testing.T) {
	const linked = `test a -ef $b; test "$(cat a)" = old; test $(stat -c %h a) = 2`
	deep := `for i in $(seq 30); do mkdir -p $name; cd $name; done; `
	for name, c := range map[string]struct{ setup, change, check string }{
		"a pipe":               {"mkfifo -m 640 a", "rm a", "test -p a; test $(stat -c %a a) = 640"},
		"a pipe, replaced":     {"mkfifo a", "rm a; echo new > a", "test -p a"},
		"a new pipe":           {"", "mkfifo a", "! test -e a"},
		"holes":                {"truncate -s 40M a; echo x >> a; truncate -s 50M a; cp a ../copy", "rm a", "cmp a ../copy; test $(du -k a | cut -f1) -lt 64; test $(du -sk ../store | cut -f1) -lt 999"},
		"holes in a small one": {"truncate -s 900K a", "echo new > a", "test $(stat -c %s.%b a) = 921600.0"},
		"a long path":          {deep + "echo old > a; ln a b; ln -s a c; mkfifo d; chmod 555 .", "chmod -R u+w .; rm -r $name", deep + "b=b; " + linked + "; test -L c -a -p d; test $(stat -c %a .) = 555"},
		"changes down there":   {deep + "echo old > a", deep + "echo new > a; mkdir b; touch b/c", deep + `test "$(cat *)" = old`},
	} {
		t.Run(name, func(t *testing.T) { takeBack(t, "name="+strings.Repeat("n", 200)+"; ", c.setup, c.change, c.check) })
	}
	for _, other := range []string{"dir/b", "../elsewhere/b"} {
		for _, change := range []string{"rm a", "mv a c", "sed -i s/old/new/ a", "cp a c; mv c a", "echo new > a", "echo new > a; chmod 400 a"} {
			t.Run(change+" beside "+other, func(t *testing.T) {
				takeBack(t, "b="+other+"; ", "mkdir dir ../elsewhere; echo old > a; ln a $b", change, linked)
			})
		}
	}
	for _, change := range []string{"rm a b", "echo new > a; rm a", "echo new > b; rm a"} {
		t.Run(change, func(t *testing.T) { takeBack(t, "b=b; ", "echo old > a; ln a b", change, linked) })
	}
}

func takeBack(t *testing.T, variables, setup, change, check string) {
	f := newFixture(t)
	t.Cleanup(func() { f.sh("chmod -R u+w .; rm -rf ./*") })
	f.sh(variables + setup)
	before := f.save()
	f.sh(variables + change)
	after := f.save()
	f.undo(before, after)
	f.sh(variables + check)
	if steps := f.plan(before, after); len(steps) > 0 {
		t.Errorf("a second undo would %s %s", steps[0].Action, steps[0].Path)
	}
}

func TestVastHolesAreNotRead(t *testing.T) {
	f := newFixture(t)
	f.effort.Unlinking, f.effort.MaxFile = true, 1<<62
	f.sh("truncate -s 500G a; echo x >> a; truncate -s 1T a")
	before := f.save()
	f.sh("rm a")
	after := f.save()
	f.undo(before, after)
	f.sh("test $(stat -c %s a) = $((1 << 40)); test $(dd if=a bs=1 skip=500G count=1 status=none) = x; test $(du -k a | cut -f1) -lt 64")
}

func TestLaterWorkUnderAnotherNameIsNeitherLostNorBroughtIn(t *testing.T) {
	f := newFixture(t)
	f.sh("echo old > a; ln a ../b")
	before := f.save()
	f.sh("rm a")
	after := f.save()
	f.sh("echo own > ../b")
	f.undo(before, after)
	if got := f.sh("cat a ../b"); got != "old\nown\n" {
		t.Errorf("the two names hold %q", got)
	}
}

func TestAWriteAfterThePlanIsKeptUnderEachOfAFilesNames(t *testing.T) {
	f := newFixture(t)
	f.sh("echo old > a; ln a b")
	before := f.save()
	f.sh("echo newer > a")
	steps := f.plan(before, f.save())
	f.sh("echo mine >> b")
	if f.store.Apply(steps); f.sh("cat a") != "newer\nmine\n" {
		t.Errorf("it holds %q", f.sh("cat a"))
	}
}

func TestANameThatWasNotFoundInTimeIsToldOf(t *testing.T) {
	for searchTime, told := range map[time.Duration]bool{0: true, time.Minute: false} {
		f := newFixture(t)
		f.sh("echo old > a; ln a b")
		recording, err := f.store.Record(t.Context(), "test", nil, f.budget)
		f.check(err)
		f.check(recording.Save(f.path("a"), Whole))
		file, err := os.Stat(f.path("a"))
		f.check(err)
		_, err = recording.SaveOtherNames(file, time.Now().Add(searchTime), func(string) bool { return false })
		f.check(err)
		var before ID
		f.check(recording.Close(func(s *Snapshot) error { before = s.ID; return nil }))
		f.sh("echo newer > a; rm a")
		if steps := f.plan(before, f.save()); steps[0].LeavesAName() != told || told == (len(steps) == 2) {
			t.Errorf("with %v to search, there are %d steps, and the first is %+v", searchTime, len(steps), steps[0])
		}
	}
}

// acl lets account 4242 read, in the form in which Linux keeps an ACL.
const acl = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\x92\x10\x00\x00" +
	"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x04\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

func TestExtendedAttributesComeBack(t *testing.T) {
	set := func(name, key, value string) func(*fixture) {
		return func(f *fixture) { f.check(xattr.Set(f.path(name), key, []byte(value))) }
	}
	for name, change := range map[string]func(*fixture){
		"deleted":             func(f *fixture) { f.sh("rm -rf dir") },
		"replaced":            func(f *fixture) { f.sh("echo new > new; mv -f new dir/file") },
		"changed alone":       set("dir/file", "user.origin", "guess"),
		"added alone":         set("dir/plain", "user.new", ""),
		"changed on a folder": set("dir", "user.origin", "guess"),
		"an ACL added":        set("dir/plain", "system.posix_acl_access", acl),
		"an ACL removed":      func(f *fixture) { f.check(xattr.Remove(f.path("dir"), "system.posix_acl_default")) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write("dir/file", "old")
			f.write("dir/plain", "it inherits nothing")
			if err := xattr.Set(f.path("dir"), "system.posix_acl_default", []byte(acl)); errors.Is(err, errors.ErrUnsupported) {
				t.Skip("the temporary folder has no ACLs")
			}
			set("dir", "user.origin", "field")(f)
			set("dir/file", "user.origin", "sur\x00vey\xff\"")(f)
			set("dir/file", "system.posix_acl_access", acl)(f)
			describe := func() (text string) {
				for _, name := range []string{"dir", "dir/file", "dir/plain"} {
					for _, key := range []string{"user.origin", "user.new", "system.posix_acl_access", "system.posix_acl_default"} {
						value, err := xattr.Get(f.path(name), key)
						text += fmt.Sprintf("%s %s %q %t\n", name, key, value, err == nil)
					}
				}
				return text
			}
			f.save() // so that the next is a warm one
			want, original, before := describe(), f.list(), f.save()
			change(f)
			f.undo(before, f.save())
			if f.expect(original); describe() != want {
				t.Errorf("the attributes are\n%swant\n%s", describe(), want)
			}
		})
	}
}

func TestAFormerStoreIsMarkedAndItsFilesKeepTheirAttributes(t *testing.T) {
	f := newFixture(t)
	f.write("file", "old")
	f.check(xattr.Set(f.path("file"), "user.origin", []byte("survey")))
	saver := f.store.NewSaver(f.budget)
	f.check(saver.Add(context.Background(), f.path("file"), f.effort))
	former := saver.roots[f.path("file")]
	former.takeXattrs(new(Node))
	saver.roots[former.Name] = former
	before, err := saver.Commit()
	f.check(errors.Join(err, os.WriteFile(filepath.Join(f.store.dir, "format"), []byte("1\n"), 0o600)))
	f.reopen()

	f.sh("chmod 600 file")
	f.undo(before.ID, f.save())
	if got := f.sh("cat ../store/format; stat -c %a file"); got != "2\n644\n" {
		t.Errorf("the format and the mode are %q", got)
	}
	if value, err := xattr.Get(f.path("file"), "user.origin"); string(value) != "survey" {
		t.Errorf("the attribute is %q, %v", value, err)
	}
}
