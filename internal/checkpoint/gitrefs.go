package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"backstay/internal/checkpoint/reftable"
)

const (
	stashRef  = "refs/stash"
	stashLog  = "logs/refs/stash"
	tableList = "reftable/tables.list"
	// headInTables is what the file HEAD says where the real one is in a table.
	headInTables = "ref: refs/heads/.invalid"
)

// refs is what a git folder's refs say, in whichever format they are kept.
type refs struct {
	// values has HEAD too. A value is an object's name, "ref: " and a target, or whatever a garbled file says.
	values  map[string]string
	stashes []stash // oldest first
	err     error
	// jammed is set if git would read none of them, because of a file that holds many.
	jammed bool
}

// refs reads a git folder's refs as the snapshot has them.
func (s *Snapshot) refs(gitDir string) refs {
	r, ok := s.gitRefs[gitDir]
	if ok {
		return r
	}
	if s.usesTables(gitDir) {
		r = s.refsInTables(gitDir)
	} else {
		r = s.refsInFiles(gitDir)
	}
	if s.gitRefs == nil {
		s.gitRefs = map[string]refs{}
	}
	s.gitRefs[gitDir] = r
	return r
}

func (s *Snapshot) usesTables(gitDir string) bool { return s.has(filepath.Join(gitDir, tableList)) }

func (s *Snapshot) refsInTables(gitDir string) refs {
	var stack reftable.Stack
	list, err := s.text(filepath.Join(gitDir, tableList))
	for name := range strings.FieldsSeq(list) {
		table, readErr := s.text(filepath.Join(gitDir, "reftable", name))
		err = cmp.Or(err, readErr, stack.Add([]byte(table)))
	}
	r := refs{values: stack.Refs, err: err, jammed: errors.Is(err, reftable.ErrCorrupt)}
	for _, e := range stack.Log(stashRef) {
		r.stashes = append(r.stashes, stash{commit: e.Commit, name: e.Name, email: e.Email, time: e.Time, zone: fmt.Sprintf("%+05d", e.Zone), message: e.Message})
	}
	for _, name := range scratchFiles {
		delete(r.values, name)
	}
	return r
}

func (s *Snapshot) refsInFiles(gitDir string) refs {
	r := refs{values: map[string]string{}}
	read := func(path string) string {
		text, err := s.text(path)
		r.err = cmp.Or(r.err, err)
		return text
	}
	for line := range strings.Lines(read(join(gitDir, "packed-refs"))) {
		if ref, value, ok := packedRef(line); ok {
			r.values[ref] = value
		} else if !strings.HasPrefix(line, "# pack-refs with:") && !strings.HasPrefix(line, "^") {
			r.jammed = true
		}
	}
	r.values["HEAD"] = strings.TrimSpace(read(join(gitDir, "HEAD")))
	r.stashes = parseStashes(read(filepath.Join(gitDir, stashLog)))
	err := s.Walk(join(gitDir, "refs"), func(path string, n *Node) {
		switch {
		case strings.HasSuffix(path, ".lock") || strings.HasPrefix(n.Name, "."): // no ref has such a name, and a kill can leave one
		case n.Gap != Saved:
			r.err = cmp.Or(r.err, notSaved(n.Gap))
		case n.IsFile():
			r.values[filepath.ToSlash(path[len(gitDir)+1:])] = cmp.Or(strings.TrimSpace(read(path)), "(empty)")
		}
	})
	r.err = cmp.Or(r.err, err)
	return r
}

func packedRef(line string) (ref, value string, ok bool) {
	value, ref, _ = strings.Cut(strings.TrimSpace(line), " ")
	return ref, value, isObjectName(value) && strings.HasPrefix(ref, "refs/")
}

// parseStashes reads the lines of a log: "OLD NEW name <email> time zone\tmessage".
func parseStashes(log string) (list []stash) {
	for line := range strings.Lines(log) {
		head, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		fields := strings.SplitN(head, " ", 3)
		name, rest, _ := strings.Cut(fields[len(fields)-1], "<")
		email, when, ok := strings.Cut(rest, "> ")
		seconds, zone, _ := strings.Cut(when, " ")
		if time, err := strconv.ParseInt(seconds, 10, 64); ok && err == nil && len(fields) == 3 {
			list = append(list, stash{commit: fields[1], name: strings.TrimSpace(name), email: email, time: time, zone: zone, message: message})
		}
	}
	return list
}

// garbled reports whether a file of refs is one that git would refuse to read, let alone correct.
func (s *Snapshot) garbled(gitDir, file string) bool {
	if jammed := s.refs(gitDir).jammed; jammed || file != "HEAD" {
		return jammed
	}
	text, err := s.text(join(gitDir, file))
	return err == nil && !isObjectName(strings.TrimSpace(text)) && !strings.HasPrefix(text, "ref: refs/")
}

func isObjectName(text string) bool {
	return len(text) >= 40 && strings.Trim(text, "0123456789abcdef") == ""
}

func isRefValue(text string) bool { return isObjectName(text) || strings.HasPrefix(text, "ref: ") }

// head returns the ref that is checked out, or "" if none is.
func (s *Snapshot) head(gitDir string) string {
	if ref, ok := strings.CutPrefix(s.refs(gitDir).values["HEAD"], "ref: "); ok {
		return ref
	}
	return ""
}

// HeadBefore is for a change to the file HEAD of a git folder. It returns what HEAD was, wherever git kept that.
func (c Change) HeadBefore() string { return c.from.refs(filepath.Dir(c.Path)).values["HEAD"] }
