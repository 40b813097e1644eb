package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"os"
	"slices"
	"strings"

	"backstay/internal/evidence"
)

// largestMerge is the size of file past which later edits are not merged around.
const largestMerge = 16 << 20

// A merger works out versions of files that no checkpoint has, and stores them so that they can be put back like any other.
type merger struct {
	store *Store
	made  map[ID][]byte
}

func newMerger(store *Store) *merger { return &merger{store: store, made: map[ID][]byte{}} }

// without returns the file now with a change taken out of it and all else left, as git revert
// would. It returns nil if the two meet in the same lines, or are not text.
func (m *merger) without(c Change, now *Node) *Node {
	var texts [3][]byte
	for i, n := range []*Node{now, c.After, c.Before} {
		var ok bool
		if texts[i], ok = m.text(n); !ok {
			return nil
		}
	}
	var merged string
	err := m.store.withScratch(func(scratch string) (err error) {
		names := []string{"now", "after", "before"}
		for i, name := range names {
			err = cmp.Or(err, os.WriteFile(join(scratch, name), texts[i], 0o600))
		}
		if err == nil {
			merged, err = evidence.Git{Dir: scratch}.Run(append([]string{"merge-file", "--stdout"}, names...)...)
		}
		return err
	})
	if err != nil {
		return nil
	}
	like := *now
	if sameAttributes(c.After, now) {
		like = *c.Before
		like.inode, like.names = now.inode, now.names
	}
	return m.file(like, []byte(merged))
}

func (m *merger) text(n *Node) (text []byte, ok bool) {
	text, ok = m.content(n)
	return text, ok && bytes.IndexByte(text, 0) < 0
}

func (m *merger) content(n *Node) (content []byte, ok bool) {
	if !n.IsFile() || n.Size > largestMerge {
		return nil, false
	}
	if content, ok = m.made[n.id]; ok {
		return content, true
	}
	content, err := m.store.Content(n)
	return content, err == nil
}

// file returns a file like another, with the given content.
func (m *merger) file(like Node, content []byte) *Node {
	like.id, like.Size, like.flags = ID{}, int64(len(content)), like.flags&knowsXattrs
	if len(content) > 0 {
		like.id = sha256.Sum256(content)
		m.made[like.id] = content
	}
	return &like
}

// rebase rewrites a change to a file that has changed again since, so that taking it back keeps the later edit.
func (m *merger) rebase(c Change, now *Snapshot) (Change, error) {
	if c.Kind == File && c.GitDir != "" && strings.HasPrefix(c.inGitDir(), "logs/") {
		return m.rebaseLog(c, now.at(c.Path)), nil
	}
	isConfig := c.GitDir != "" && c.inGitDir() == "config"
	if c.Kind != File || c.Disputed || !c.Before.IsFile() || !c.After.IsFile() || sameContent(c.Before, c.After) || c.GitDir != "" && !isConfig || c.Database != "" {
		return c, nil
	}
	file := now.at(c.Path)
	if !sameContent(file, c.After) && !sameContent(file, c.Before) {
		if merged := m.without(c, file); merged != nil {
			c.Before, c.After, c.Merged = merged, file, true
		} else {
			_, c.InConflict = m.text(file)
		}
	}
	config, ok := m.text(c.Before)
	if !isConfig || !ok {
		return c, nil
	}
	config, err := now.withLayout(c.GitDir, config)
	if sha256.Sum256(config) != c.Before.id {
		c.Before = m.file(*c.Before, config)
	}
	return c, err
}

// rebaseLog is rebase for a reflog that was cut or deleted. One that has all its old lines again is left as it is.
func (m *merger) rebaseLog(c Change, now *Node) Change {
	before, hadText := m.text(c.Before)
	text, ok := m.text(now)
	if regrown := hadText && ok && (c.After == nil || c.After.IsFile() && c.After.Size < min(c.Before.Size, now.Size)); !regrown {
		return c
	}
	if bytes.HasPrefix(text, before) {
		c.Before, c.After = now, now
	} else if log := m.logWithout(c, now); log != nil {
		c.Before, c.After = log, now
	}
	return c
}

// logWithout is without for a reflog. What git has added to it since goes after what comes back.
func (m *merger) logWithout(c Change, now *Node) *Node {
	before, hadText := m.text(c.Before)
	after, keptText := m.text(c.After)
	text, ok := m.text(now)
	if added, grown := bytes.CutPrefix(text, after); hadText && keptText && ok && grown {
		return m.file(*now, slices.Concat(before, added))
	}
	return nil
}

// commit stores the versions that were made.
func (m *merger) commit() error {
	if len(m.made) == 0 {
		return nil
	}
	saver := m.store.NewSaver(Budget{})
	for _, content := range m.made {
		if len(content) < packLimit {
			saver.putSmall(content)
		} else { // it can only fail to write, which Commit reports
			saver.putChunked(context.Background(), bytes.NewReader(content), new(Node), func(int64) bool { return true })
		}
	}
	_, err := saver.Commit()
	return err
}
