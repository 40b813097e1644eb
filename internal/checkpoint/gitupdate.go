package checkpoint

import (
	"slices"
	"strings"
)

// refsAtOnce keeps a transaction far from git's time limit, at which a kill would leave its locks behind.
const refsAtOnce = 500

// takeGitSteps takes steps on git's state in order. Neighbours that only move a ref share one run of git.
func takeGitSteps(steps []*Step) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.Problem != nil })
	for len(steps) > 0 {
		batch := firstBatch(steps)
		// If git refuses one ref it moves none, and taking them singly shows which it was.
		if len(batch) == 1 || updateRefs(batch) != nil {
			each(batch, func(s *Step) error { return s.git() })
		}
		steps = steps[len(batch):]
	}
}

// firstBatch returns the first step, and those after it that can be in one transaction with it.
func firstBatch(steps []*Step) []*Step {
	n := 0
	for n < min(len(steps), refsAtOnce) && steps[n].refUpdate != "" && steps[n].GitDir == steps[0].GitDir {
		n++
	}
	return steps[:max(n, 1)]
}

func updateRefs(steps []*Step) error {
	var commands strings.Builder
	for _, s := range steps {
		commands.WriteString(s.refUpdate)
	}
	g := git(steps[0].GitDir)
	g.Stdin = commands.String()
	_, err := g.Run("update-ref", "--no-deref", "-m", reflogMessage, "-z", "--stdin")
	return err
}

// refUpdate returns the command of `git update-ref -z --stdin` that moves a ref if it is still at from.
// There is none for HEAD, or for a ref that is symbolic or garbled.
func refUpdate(ref, from, to string) string {
	switch {
	case !strings.HasPrefix(ref, "refs/") || strings.Contains(ref, "\x00"):
	case from == "" && isObjectName(to):
		return "create " + ref + "\x00" + to + "\x00"
	case isObjectName(from) && to == "":
		return "delete " + ref + "\x00" + from + "\x00"
	case isObjectName(from) && isObjectName(to):
		return "update " + ref + "\x00" + to + "\x00" + from + "\x00"
	}
	return ""
}
