package checkpoint

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"backstay/internal/evidence"
)

// Undo removes no object, so what says how the objects and refs are kept must go on telling the truth.

// planShallow takes back a change to the list of commits at which history is
// cut off. A commit is on it afterwards only if its parents are really missing.
func (r *repository) planShallow(s *Step) (apply func() error, err error) {
	var lists [3][]string
	for i, snapshot := range []*Snapshot{s.from, s.to, r.now} {
		text, err := snapshot.text(s.Path)
		if err != nil {
			return nil, err
		}
		lists[i] = strings.Fields(text)
	}
	before, after, now := lists[0], lists[1], lists[2]
	changed := slices.DeleteFunc(slices.Concat(before, after), func(commit string) bool {
		was := slices.Contains(before, commit)
		return was == slices.Contains(after, commit) || was == slices.Contains(now, commit)
	})
	if len(changed) == 0 {
		return nil, nil
	}
	return func() error {
		list := slices.Compact(slices.Sorted(slices.Values(slices.Concat(now, changed))))
		for _, commit := range changed {
			if rest := slices.DeleteFunc(slices.Clone(list), func(other string) bool { return other == commit }); !isObjectName(commit) || r.isWhole(commit, rest) {
				list = rest
			}
		}
		if err := s.stillAsPlanned(); err != nil || slices.Equal(list, now) {
			return err
		}
		if len(list) == 0 {
			return os.Remove(s.Path)
		}
		return replace(s.Path, func(temp string) error { return os.WriteFile(temp, shallowFile(list), 0o666) })
	}, nil
}

func shallowFile(commits []string) (text []byte) {
	for _, commit := range commits {
		text = append(text, commit+"\n"...)
	}
	return text
}

// isWhole reports whether git finds all the history behind a commit, as far as the other cuts.
func (r *repository) isWhole(commit string, cuts []string) bool {
	return r.now.store.withScratch(func(scratch string) error {
		file := join(scratch, "shallow")
		if err := os.WriteFile(file, shallowFile(slices.DeleteFunc(slices.Clone(cuts), func(cut string) bool { return !isObjectName(cut) })), 0o600); err != nil {
			return err
		}
		_, err := git(r.dir, "GIT_SHALLOW_FILE="+file).Run("rev-list", "--quiet", "--ignore-missing", commit)
		return err
	}) == nil
}

// withLayout returns a repository's config as it is to be put back, with what git needs to read its refs as
// they are kept now, and to fetch the objects that a partial clone lacks.
func (s *Snapshot) withLayout(gitDir string, config []byte) (result []byte, err error) {
	now, err := s.text(join(gitDir, "config"))
	if words := strings.ToLower(now + string(config)); err != nil || !strings.Contains(words, "refstorage") && !strings.Contains(words, "promisor") {
		return config, err
	}
	err = s.store.withScratch(func(scratch string) error {
		err := cmp.Or(os.WriteFile(join(scratch, "now"), []byte(now), 0o600), os.WriteFile(join(scratch, "then"), config, 0o600))
		g := evidence.Git{Dir: scratch}
		set := func(args ...string) {
			if err == nil {
				_, err = g.Run(append([]string{"config", "--file", "then"}, args...)...)
			}
		}
		then, needed := settingsIn(g, "then"), promises(settingsIn(g, "now"))
		if s.usesTables(gitDir) {
			needed[refFormatKey] = "reftable"
		} else if then[refFormatKey] == "reftable" {
			set("--unset", refFormatKey)
		}
		for _, key := range slices.Sorted(maps.Keys(needed)) {
			if _, has := then[key]; !has || key == refFormatKey && then[key] != needed[key] {
				set("core.repositoryformatversion", "1")
				set(key, needed[key])
			}
		}
		if err == nil {
			result, err = os.ReadFile(join(scratch, "then"))
		}
		return err
	})
	return result, err
}

const refFormatKey = "extensions.refstorage"

// settingsIn returns what a config file says, which is nothing if git can't read it.
func settingsIn(g evidence.Git, file string) map[string]string {
	settings := map[string]string{}
	out, _ := g.Run("config", "--file", file, "--null", "--list")
	for setting := range strings.SplitSeq(out, "\x00") {
		if key, value, ok := strings.Cut(setting, "\n"); ok {
			settings[key] = value
		}
	}
	return settings
}

// promises returns the settings of the remotes from which missing objects are fetched.
func promises(settings map[string]string) map[string]string {
	found := map[string]string{}
	for key, value := range settings {
		if remote, ok := strings.CutSuffix(key, ".promisor"); ok && settings[remote+".url"] != "" {
			found[key], found[remote+".url"] = value, settings[remote+".url"]
		}
	}
	return found
}
