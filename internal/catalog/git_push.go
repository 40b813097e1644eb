package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// A gitUpdate is what a push asks of one ref on a remote.
type gitUpdate struct {
	remote string
	source string // empty to delete
	branch string
	forced bool // whatever is there
	leased bool // only if it is what was last fetched
}

func (u gitUpdate) String() string { return u.remote + "/" + u.branch }

func (u gitUpdate) trackingRef() string { return "refs/remotes/" + u.String() }

func (g *gitCall) push(a args) {
	if a.has("-n --dry-run") {
		return
	}
	g.state(effect.Create)
	if !a.has("--no-verify") {
		g.runsHooks("pre-push")
	}
	for _, head := range g.possibleBranches() {
		remote := cmp.Or(a.operand(0), a.value("--repo"),
			g.config("branch."+head+".pushremote"), g.config("remote.pushdefault"), g.config("branch."+head+".remote"), "origin")
		if a.has("--mirror --prune") || g.config("remote."+remote+".mirror") == "true" {
			g.Would(effect.RemoteDestroy, "delete or replace the branches on %s that differ from those here", remote)
			return
		}
		for _, refspec := range g.refspecs(a, remote, head) {
			g.Emit(g.judgeUpdate(g.update(a, remote, head, refspec)))
		}
	}
}

func (g *gitCall) refspecs(a args, remote, head string) []string {
	configured, mode := g.configs("remote."+remote+".push"), g.config("push.default")
	switch {
	case len(a.operands) > 1:
		return slices.DeleteFunc(slices.Clone(a.from(1)), func(word string) bool { return word == "tag" })
	case a.has("--tags"):
		return []string{"refs/tags/*"}
	case a.has("--all --branches"), len(configured) == 0 && mode == "matching":
		return []string{"*"}
	case len(configured) > 0:
		return configured
	}
	return []string{head}
}

func (g *gitCall) update(a args, remote, head, refspec string) gitUpdate {
	refspec, plus := strings.CutPrefix(refspec, "+")
	if refspec == ":" {
		refspec = "*"
	}
	source, dest, explicit := strings.Cut(refspec, ":")
	if !explicit {
		if dest = source; among(source, "HEAD @") {
			dest = head
		}
		if among(g.config("push.default"), "upstream tracking") && !a.has("-d --delete") {
			dest = cmp.Or(g.config("branch."+dest+".merge"), dest)
		}
	}
	if a.has("-d --delete") {
		source = ""
	}
	return gitUpdate{
		remote: remote, source: source, branch: strings.TrimPrefix(strings.TrimPrefix(dest, "refs/"), "heads/"),
		forced: plus || a.has("-f --force"), leased: a.has("--force-w*"),
	}
}

func (g *gitCall) judgeUpdate(u gitUpdate) effect.Effect {
	harmless := effect.Effect{Kind: effect.RemoteAdd, Summary: "push to " + u.String()}
	switch {
	case u.source != "" && !u.forced && !u.leased:
		return harmless
	case !shell.Known(u.branch) || strings.Contains(u.branch, "*"):
		return effect.Effect{Kind: effect.RemoteDestroy, Summary: "replace or delete " + u.String() + ", which may be any branch"}
	case u.source == "" && !g.isDefault(u) && g.isKeptElsewhere(u):
		harmless.Summary = "delete " + u.String() + ", whose commits are on another branch"
		return harmless
	case u.source == "":
		return effect.Effect{Kind: effect.RemoteDestroy, Summary: "delete " + u.String(), Detail: gitSample(g.subjects(u.trackingRef(), "--not", "--branches"))}
	case g.isDefault(u):
		return g.rewrite(u, "")
	case u.forced:
		return g.rewrite(u, "; --force-with-lease would spare other people's pushes")
	}
	return harmless
}

func (g *gitCall) rewrite(u gitUpdate, advice string) effect.Effect {
	dropped := g.subjects(u.trackingRef(), "--not", u.source)
	summary := fmt.Sprintf("drop %d commits from %s", len(dropped), u)
	switch len(dropped) {
	case 0:
		summary = fmt.Sprintf("overwrite %s, dropping any commits that only it has", u)
	case 1:
		summary = fmt.Sprintf("drop 1 commit from %s", u)
	}
	return effect.Effect{Kind: effect.RemoteDestroy, Summary: summary + advice, Detail: gitSample(dropped)}
}

// subjects describes the commits in a range, newest first. They only inform a
// message, so there are none if git can't say.
func (g *gitCall) subjects(revisions ...string) []string {
	if last := revisions[len(revisions)-1]; strings.HasPrefix(last, "-") && last != "--branches" {
		return nil
	}
	log, _ := g.ask(slices.Concat([]string{"log", "--format=%h %s"}, revisions, []string{"--"})...)
	return linesOf(log)
}

func gitSample(commits []string) string {
	if len(commits) < 2 {
		return strings.Join(commits, "")
	}
	return fmt.Sprintf("%s, and %d more", commits[0], len(commits)-1)
}

// defaultBranches returns the remote's default branch, or the usual names if it isn't recorded.
func (g *gitCall) defaultBranches(remote string) []string {
	prefix := "refs/remotes/" + remote + "/"
	if head, err := g.ask("symbolic-ref", "--quiet", prefix+"HEAD"); err == nil {
		return []string{strings.TrimPrefix(head, prefix)}
	}
	return []string{"main", "master", "trunk"}
}

func (g *gitCall) isDefault(u gitUpdate) bool {
	return slices.Contains(g.defaultBranches(u.remote), u.branch)
}

// isKeptElsewhere reports whether a local branch or the remote's default one has all of a remote branch's commits.
func (g *gitCall) isKeptElsewhere(u gitUpdate) bool {
	question := []string{"for-each-ref", "--count=1", "--contains=" + u.trackingRef(), "refs/heads"}
	for _, branch := range g.defaultBranches(u.remote) {
		question = append(question, "refs/remotes/"+u.remote+"/"+branch)
	}
	keeper, err := g.ask(question...)
	return err == nil && keeper != ""
}
