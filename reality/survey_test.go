//go:build peers && linux

package reality

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

// A survey describes each file by its path, and each ref, index entry and object by its git folder and name.
// It is made with no code of the product's: by reading every file, and by asking git about git.
type survey map[string]thing

// A thing is what has a name in a survey. The zero thing is nothing.
type thing struct {
	// form is its kind, mode and extended attribute.
	form, content string
	// These are not compared. The inode is set for a file with several names.
	text  string
	inode uint64
}

func (a thing) equals(b thing) bool { return a.form == b.form && a.content == b.content }
func (a thing) exists() bool        { return a != thing{} }
func (a thing) isFile() bool        { return strings.HasPrefix(a.form, "file") }
func (a thing) isFolder() bool      { return strings.HasPrefix(a.form, "folder") }
func (a thing) String() string      { return fmt.Sprintf("[%s %.150s]", a.form, a.content) }

// These marks stand between a git folder and the name of something that git says of it.
const (
	refMark, stashMark, indexMark = " ref ", " stashes", " index "
	objectMark, wreckMark         = " object ", " wrecked"
)

// A difference is one name in two surveys.
type difference struct {
	name    string
	was, is thing
}

type differences []difference

// changesTo leaves out the objects that git has gained: they are never taken out again.
func (s survey) changesTo(next survey) (all differences) {
	for name, was := range s {
		if !was.equals(next[name]) {
			all = append(all, difference{name, was, next[name]})
		}
	}
	for name, is := range next {
		if !s[name].exists() && !strings.Contains(name, objectMark) {
			all = append(all, difference{name: name, is: is})
		}
	}
	slices.SortFunc(all, func(a, b difference) int { return strings.Compare(a.name, b.name) })
	return all
}

func (d differences) without(excused func(difference) bool) differences {
	return slices.DeleteFunc(slices.Clone(d), excused)
}

func (d differences) String() string {
	const shown = 6
	var list strings.Builder
	for _, c := range d[:min(len(d), shown)] {
		fmt.Fprintf(&list, "\n  %q should be %s and is %s", c.name, c.was, c.is)
	}
	return fmt.Sprintf("%d things differ:%s", len(d), &list)
}

// noteShape is that of the lines which a person writes.
var noteShape = regexp.MustCompile(`<note \d+>`)

// digest describes a file's content by its hash, the person's notes in it, and its start.
func digest(content []byte) string {
	var notes [][]byte
	if bytes.Contains(content, []byte("<note")) {
		notes = noteShape.FindAll(content, -1)
	}
	return fmt.Sprintf("%.6x %s %q", sha256.Sum256(content), bytes.Join(notes, nil), content[:min(len(content), 40)])
}

// A stamp changes whenever its file does.
type stamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

// A surveyor makes one survey.
type surveyor struct {
	*world
	t     *testing.T
	found survey
	// names are those found, in the order of the walk, so that a folder's are together.
	names  []string
	buffer [4096]byte
}

func (w *world) survey(t *testing.T) survey {
	s := surveyor{world: w, t: t, found: make(survey, 256)}
	for _, root := range worldRoots {
		s.describe(unix.AT_FDCWD, root, root)
	}
	return s.found
}

// describe goes by a name in an open folder, since a path may be too long to be used.
func (s *surveyor) describe(dir int, name, path string) {
	var stat unix.Stat_t
	s.check(unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW))
	s.names = append(s.names, path)
	// Git never rewrites an object, so these are read again only if they have been touched.
	isObject, stamp := strings.Contains(path, "/objects/") && stat.Mode&unix.S_IFMT == unix.S_IFREG, stamp{stat.Ino, stat.Size, stat.Ctim}
	if known, ok := s.objects[stamp]; ok && isObject {
		s.found[path] = known
		return
	}
	found, needed := thing{form: fmt.Sprintf("file %o", stat.Mode&0o7777)}, uint32(0o400)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		found.form, needed = fmt.Sprintf("folder %o", stat.Mode&0o7777), 0o500
	case unix.S_IFREG:
	default:
		size, _ := unix.Readlinkat(dir, name, s.buffer[:]) // a pipe has no target
		s.found[path] = thing{form: fmt.Sprintf("special %o", stat.Mode), content: string(s.buffer[:max(size, 0)])}
		return
	}
	if stat.Mode&needed != needed {
		s.check(unix.Fchmodat(dir, name, stat.Mode|needed, 0))
		defer func() { s.check(unix.Fchmodat(dir, name, stat.Mode, 0)) }()
	}
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	s.check(err)
	defer unix.Close(fd)
	var colour [16]byte
	size, _ := unix.Fgetxattr(fd, "user.colour", colour[:]) // most have none
	found.form += " " + string(colour[:max(size, 0)])
	if s.found[path] = found; found.isFolder() {
		s.describeFolder(fd, path)
		return
	}
	content := make([]byte, stat.Size)
	size, err = unix.Read(fd, content)
	s.check(err)
	if found.content, found.text = digest(content[:size]), string(content[:size]); stat.Nlink > 1 {
		found.inode = stat.Ino
	}
	if s.found[path] = found; isObject {
		s.objects[stamp] = found
	}
}

func (s *surveyor) check(err error) {
	if err != nil {
		s.t.Fatalf("survey %s: %v", s.names[max(len(s.names)-1, 0):], err)
	}
}

func (s *surveyor) describeFolder(fd int, dir string) {
	var entries []string
	for {
		size, err := unix.ReadDirent(fd, s.buffer[:])
		if s.check(err); size == 0 {
			break
		}
		_, _, entries = unix.ParseDirent(s.buffer[:size], -1, entries)
	}
	slices.Sort(entries)
	first := len(s.names)
	for _, entry := range entries {
		if child := dir + "/" + entry; !slices.Contains(ownFolders, child) {
			s.describe(fd, entry, child)
		}
	}
	if s.found[dir+"/HEAD"].exists() && (s.found[dir+"/objects"].exists() || s.found[dir+"/commondir"].exists()) {
		s.describeGit(dir, s.names[first:])
	}
}

// gitQuestions replace the files that git rewrites without changing what they say.
var gitQuestions = []struct{ mark, files, question string }{
	{refMark, "refs packed-refs", "for-each-ref --format=%(refname)%09%(objectname)"},
	{stashMark, "logs/refs/stash", "log --walk-reflogs --format=%x09%H%gs; refs/stash"},
	{indexMark, "index", "ls-files --stage -v"},
	{objectMark, "objects", "cat-file --batch-all-objects --batch-check=%(objectname)%09%(objecttype)"},
}

// gitScratch is what git keeps only for its own convenience.
const gitScratch = "ORIG_HEAD FETCH_HEAD COMMIT_EDITMSG AUTO_MERGE info/refs logs"

func (s *surveyor) describeGit(dir string, names []string) {
	take := func(files string) string {
		var taken strings.Builder
		for file := range strings.FieldsSeq(files) {
			top := dir + "/" + file
			for _, name := range names {
				if isAtOrBelow(name, top) {
					taken.WriteString(name + s.found[name].form + s.found[name].content)
					delete(s.found, name)
				}
			}
		}
		return taken.String()
	}
	defer take(gitScratch)
	for _, q := range gitQuestions {
		files := take(q.files)
		if q.mark != indexMark && s.found[dir+"/commondir"].exists() || files == "" && q.mark == stashMark { // a linked work tree has only its index to itself
			continue
		}
		// Most lines leave most of these files alone, and the same files give the same answer.
		answer, ok := s.answers[q.mark+files]
		if !ok {
			git := exec.Command("/usr/bin/git", append([]string{"--git-dir", dir}, strings.Fields(q.question)...)...)
			git.Dir, git.Env = "/", []string{"GIT_CONFIG_NOSYSTEM=1"}
			result := testbed.Run(s.t, git)
			if answer = result.Stdout; result.Code == 0 {
				s.answers[q.mark+files] = answer
			} else if q.mark == refMark {
				s.found[dir+wreckMark] = thing{form: "git can't read it"}
			}
		}
		for line := range strings.Lines(answer) {
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			if q.mark == indexMark {
				name, value = value, name
			}
			s.found[dir+q.mark+name] = thing{content: s.found[dir+q.mark+name].content + value}
		}
	}
}

func isAtOrBelow(name, top string) bool {
	rest, ok := strings.CutPrefix(name, top)
	return ok && (rest == "" || rest[0] == '/' || rest[0] == ' ' && strings.HasSuffix(top, ".git"))
}
