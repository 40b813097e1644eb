// Package patchtext reads the patches that models write for the apply_patch tool.
package patchtext

import (
	"errors"
	"strings"
)

// An Op is what a patch does to a file. Its value starts the file's header.
type Op string

// The operations.
const (
	Add    Op = "*** Add File:"
	Update Op = "*** Update File:"
	Delete Op = "*** Delete File:"
)

// A File is one file's part of a patch.
type File struct {
	Op   Op
	Path string
	// MoveTo is the name that an updated file gets, if it gets another.
	MoveTo string

	hunks []hunk
}

type hunk struct{ old, new []string }

// Parse returns the files that a patch touches. It is more lenient than any
// client, so that what one of them would apply is never overlooked.
func Parse(patch string) (files []File, err error) {
	for line := range strings.Lines(patch) {
		if file, ok := header(strings.TrimSpace(line)); ok {
			files = append(files, file)
		} else if len(files) > 0 {
			files[len(files)-1].take(line)
		}
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	return files, nil
}

func header(line string) (File, bool) {
	for _, op := range [...]Op{Add, Update, Delete} {
		if path, ok := strings.CutPrefix(line, string(op)); ok && path != "" {
			return File{Op: op, Path: strings.TrimSpace(path), hunks: []hunk{{}}}, true
		}
	}
	return File{}, false
}

func (f *File) take(line string) {
	if path, ok := strings.CutPrefix(strings.TrimSpace(line), "*** Move to:"); ok {
		f.MoveTo = strings.TrimSpace(path)
		return
	}
	switch h := &f.hunks[len(f.hunks)-1]; line[0] {
	case '@':
		f.hunks = append(f.hunks, hunk{})
	case '-':
		h.old = append(h.old, line[1:])
	case '+':
		h.new = append(h.new, line[1:])
	case ' ', '\n':
		line = strings.TrimPrefix(line, " ")
		h.old, h.new = append(h.old, line), append(h.new, line)
	}
}

// Apply returns the file's text after the patch. It is not sure unless each
// hunk fits exactly one place: clients differ in where they put the others.
func (f File) Apply(text string) (_ string, sure bool) {
	if f.Op != Update {
		return strings.Join(f.hunks[0].new, ""), true
	}
	text = "\n" + text // so that the first line starts as the others do
	for _, h := range f.hunks {
		if h.old == nil && h.new == nil {
			continue
		}
		old := "\n" + strings.Join(h.old, "")
		if h.old == nil || strings.Count(text, old) != 1 {
			return "", false
		}
		text = strings.Replace(text, old, "\n"+strings.Join(h.new, ""), 1)
	}
	return text[1:], true
}
