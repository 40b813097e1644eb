package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"hash"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/evidence"
)

// withIndex runs ask with a git that has the snapshot's index in place of its own.
func (s *Snapshot) withIndex(gitDir string, ask func(evidence.Git) error) error {
	return s.store.withScratch(func(scratch string) error {
		files, err := s.store.children(s.at(gitDir))
		g := git(gitDir, "GIT_INDEX_FILE="+join(scratch, "index"))
		err = cmp.Or(err, s.store.copyTo(join(scratch, "index"), s.at(join(gitDir, "index"))))
		for _, file := range files {
			// Git looks for the rest of a split index in its own folder, which may have lost it by now.
			if strings.HasPrefix(file.Name, "sharedindex.") {
				g = git(scratch)
				err = errors.Join(err, s.store.copyTo(join(scratch, file.Name), &file),
					os.WriteFile(join(scratch, "HEAD"), []byte(headInTables), 0o600),
					os.WriteFile(join(scratch, "commondir"), []byte(commonDir(gitDir)), 0o600))
			}
		}
		if err != nil {
			return err
		}
		return ask(g)
	})
}

// readStaging asks git what its index holds: the lines of ls-files --stage, by path.
// Each starts with a letter for its flags, and a space.
func readStaging(g evidence.Git) (map[string]string, error) {
	entries := map[string]string{}
	out, err := g.Run("ls-files", "--stage", "-v", "-z")
	for entry := range strings.SplitSeq(out, "\x00") {
		if _, path, ok := strings.Cut(entry, "\t"); ok {
			entries[path] += entry + "\x00"
		}
	}
	return entries, err
}

// staging is readStaging for a saved index.
func (s *Snapshot) staging(gitDir string) (entries map[string]string, err error) {
	if !s.has(join(gitDir, "index")) {
		return map[string]string{}, nil
	}
	if index, err := s.text(join(gitDir, "index")); err != nil || !checksumHolds([]byte(index)) {
		return nil, cmp.Or(err, errors.New("git's index is damaged"))
	}
	err = s.withIndex(gitDir, func(g evidence.Git) error {
		entries, err = readStaging(g)
		return err
	})
	return entries, err
}

// checksumHolds checks the hash at the end of an index, which git itself does only in fsck. Git may also leave it zero.
func checksumHolds(index []byte) bool {
	return slices.ContainsFunc([]hash.Hash{sha1.New(), sha256.New()}, func(h hash.Hash) bool {
		end := max(0, len(index)-h.Size())
		h.Write(index[:end])
		return bytes.Equal(index[end:], h.Sum(nil)) || bytes.Equal(index[end:], make([]byte, h.Size()))
	})
}

// sameStaging reports whether two indexes differ at most by a refresh, as git status makes.
func sameStaging(gitDir string, a, b *Snapshot) bool {
	if index := join(gitDir, "index"); sameContent(a.at(index), b.at(index)) {
		return true
	}
	olds, errOld := a.staging(gitDir)
	news, errNew := b.staging(gitDir)
	return errOld == nil && errNew == nil && maps.Equal(olds, news)
}

// planIndex takes back the entries that the command changed, and no others.
func (r *repository) planIndex(s *Step) (apply func() error, err error) {
	var states [3]map[string]string
	for i, snapshot := range []*Snapshot{s.from, s.to, r.now} {
		if states[i], err = snapshot.staging(r.dir); err != nil {
			// Git can't read it, perhaps for what the change did, so it is taken as a plain file.
			s.Action = ""
			if s.planFile(r.now.store); s.Action == "" || s.Action == Remove {
				return nil, nil
			}
			return func() error { return r.now.store.putFile(s) }, s.Problem
		}
	}
	before, after, now := states[0], states[1], states[2]
	all := maps.Clone(before)
	maps.Copy(all, after)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return before[path] == after[path] || before[path] == now[path] })
	if len(paths) == 0 {
		return nil, nil
	}
	s.Staged = paths
	s.Later = slices.ContainsFunc(paths, func(path string) bool { return now[path] != after[path] })
	noObject := strings.Repeat("0", len(strings.Fields(all[paths[0]])[2]))
	return func() error {
		if err := r.stillStaged(paths, now); err != nil {
			return err
		}
		if err := r.stage(paths, before, noObject); err != nil {
			return err
		}
		return r.markIntended(paths, before)
	}, nil
}

// stillStaged checks that nobody has staged any of paths since the plan was made.
func (r *repository) stillStaged(paths []string, planned map[string]string) error {
	now, err := readStaging(git(r.dir))
	if err == nil && slices.ContainsFunc(paths, func(path string) bool { return now[path] != planned[path] }) {
		return errChangedAgain
	}
	return err
}

// stage gives each of paths the entries that it has in want, with their flags.
func (r *repository) stage(paths []string, want map[string]string, noObject string) error {
	flagsOf := map[byte][]string{'h': {"--assume-unchanged"}, 'S': {"--skip-worktree"}, 's': {"--assume-unchanged", "--skip-worktree"}}
	var edits strings.Builder
	flagged := map[string][]string{}
	for _, path := range paths {
		edits.WriteString("0 " + noObject + "\t" + path + "\x00")
		for line := range strings.FieldsFuncSeq(want[path], func(r rune) bool { return r == 0 }) {
			edits.WriteString(line[2:] + "\x00")
			for _, flag := range flagsOf[line[0]] {
				flagged[flag] = append(flagged[flag], path+"\x00")
			}
		}
	}
	update := git(r.dir)
	update.Stdin = edits.String()
	_, err := update.Run("update-index", "-z", "--index-info")
	for flag, paths := range flagged {
		if update.Stdin = strings.Join(paths, ""); err == nil {
			_, err = update.Run("update-index", flag, "-z", "--stdin")
		}
	}
	return err
}

// markIntended finds which of paths were staged with add --intent-to-add, and so only look empty, and stages them so again.
func (r *repository) markIntended(paths []string, entries map[string]string) error {
	const emptySHA1, emptySHA256 = " e69de29bb2d1d643", " 473a0f4c3be8a936"
	intended := map[string]bool{}
	for _, path := range paths {
		if strings.Contains(entries[path], emptySHA1) || strings.Contains(entries[path], emptySHA256) {
			intended[path] = true
		}
	}
	if len(intended) == 0 {
		return nil
	}
	err := r.before.withIndex(r.dir, func(g evidence.Git) error {
		emptyTree, treeErr := g.Run("hash-object", "-t", "tree", "--stdin")
		staged, err := g.Run("diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", strings.TrimSpace(emptyTree))
		for path := range strings.SplitSeq(staged, "\x00") {
			delete(intended, path)
		}
		return cmp.Or(treeErr, err)
	})
	if err != nil || len(intended) == 0 {
		return err
	}
	// Git takes such an entry only from a file, and the real one may be gone.
	return r.now.store.withScratch(func(scratch string) error {
		g := git(r.dir, "GIT_WORK_TREE="+scratch, "GIT_LITERAL_PATHSPECS=1")
		for path := range intended {
			file := filepath.Join(scratch, path)
			g.Dir, g.Stdin = scratch, g.Stdin+path+"\x00"
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(file), 0o700), standIn(file, entries[path]))
		}
		for _, args := range [][]string{
			{"update-index", "--force-remove", "-z", "--stdin"},
			{"add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"},
		} {
			if err == nil {
				_, err = g.Run(args...)
			}
		}
		return err
	})
}

// standIn makes a file of the kind that an entry of the index has.
func standIn(file, entry string) error {
	switch strings.Fields(entry)[1] {
	case "120000":
		return os.Symlink("nowhere", file)
	case "100755":
		return os.WriteFile(file, nil, 0o700)
	}
	return os.WriteFile(file, nil, 0o600)
}
