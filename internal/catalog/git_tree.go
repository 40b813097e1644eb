package catalog

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

// The subcommands here change the working tree.

func (g *gitCall) checkout(a args) {
	revisions, paths := a.operands, []string(nil)
	switch {
	case a.dashes >= 0:
		revisions, paths = a.operands[:a.dashes], a.operands[a.dashes:]
	case a.has("-b -B --orphan") || len(a.operands) == 0:
	case g.mayBePath(a.operand(0)):
		revisions, paths = nil, a.operands
	default:
		revisions, paths = a.operands[:1], a.from(1)
	}
	if len(paths) > 0 || a.has("-p --patch --pathspec-from-file") {
		g.state(effect.Overwrite)
		g.discardEdits(paths, len(revisions) > 0)
	}
	// A lone word is a branch if there is one of that name, even if it names a file too.
	if len(paths) == 0 || a.dashes < 0 && len(a.operands) == 1 && g.mayBeBranch(paths[0]) {
		g.changeBranch(a, a.value("-b -B --orphan"))
	}
}

func (g *gitCall) mayBePath(word string) bool {
	return g.Lstat(word) != nil || g.Exists(word) || !shell.Known(word) || strings.ContainsAny(word, "*?[") || strings.HasPrefix(word, ":")
}

func (g *gitCall) mayBeBranch(word string) bool {
	if !shell.Known(word) {
		return true
	}
	refs, _ := g.ask("for-each-ref", "--count=1", "refs/heads/"+word, "refs/tags/"+word, "refs/remotes/*/"+word) // no answer, no such ref
	return refs != ""
}

// discardEdits records that paths are restored. Another commit's version also replaces an untracked file.
func (g *gitCall) discardEdits(paths []string, fromCommit bool) {
	g.files(effect.Delete, effect.Tracked, paths...)
	if fromCommit {
		g.files(effect.Create, effect.Untracked|effect.Ignored, paths...)
	}
}

func (g *gitCall) switchBranch(a args) {
	g.changeBranch(a, a.value("-c -C --create --force-create --orphan"))
}

func (g *gitCall) changeBranch(a args, created string) {
	switch {
	case a.has("-f --force --discard-changes"):
		g.moveTree(effect.Delete)
	case a.has("-b -c --create") && len(a.operands) == 0:
		g.state(effect.Create)
	default:
		g.moveTree(effect.Overwrite)
	}
	branch := cmp.Or(created, a.operand(0))
	if created == "" && (among(branch, "- @*") || a.has("-t --track")) {
		branch = g.Hole(shell.Unseen, branch)
	}
	g.noteBranch(branch)
	// A checkout of anything but a branch may restore a file instead, and succeed.
	if created != "" || branch != "" && (g.sub == "switch" || g.mayBeBranch(branch)) {
		g.Vouch(g.branchKey())
	}
	g.runsHooks("post-checkout")
}

func (g *gitCall) restore(a args) {
	g.state(effect.Overwrite)
	if a.has("-W --worktree") || !a.has("-S --staged") {
		g.discardEdits(a.operands, a.has("-s --source"))
	}
}

func (g *gitCall) reset(a args) {
	switch {
	case a.has("--hard") && cmp.Or(a.operand(0), "HEAD") == "HEAD":
		g.state(effect.Delete)
		g.files(effect.Delete, effect.Tracked)
	case a.has("--hard --merge"):
		g.moveTree(effect.Delete)
	case a.has("--keep"):
		g.moveTree(effect.Overwrite)
	default:
		g.state(effect.Overwrite)
	}
}

func (g *gitCall) clean(a args) {
	if a.has("-n --dry-run") {
		return
	}
	classes := effect.Untracked
	switch {
	case a.has("-X") && !a.has("-e --exclude"):
		classes = effect.Ignored
	case a.has("-x -X") || strings.Contains(strings.Join(a.values("-e --exclude"), ""), "!"):
		classes |= effect.Ignored
	}
	if len(a.operands) == 0 {
		a.operands = []string{"."}
	}
	for _, pathspec := range a.operands {
		if classes&effect.Ignored != 0 {
			pathspec = g.untrackedParent(pathspec)
		}
		g.files(effect.Delete, classes, pathspec)
	}
}

// untrackedParent returns the outermost untracked folder above a pathspec, or the
// pathspec itself. Asked to clean one ignored file in such a folder, git can remove all of it.
func (g *gitCall) untrackedParent(pathspec string) string {
	if strings.HasPrefix(pathspec, ":") || !shell.Known(pathspec) {
		return pathspec
	}
	var parents []string
	here := g.Resolve(".")
	for dir := filepath.Dir(g.Resolve(pathspec)); dir != here && dir != g.root() && effect.Inside(dir, g.root()); dir = filepath.Dir(dir) {
		if parents = append(parents, dir); dir == filepath.Dir(dir) {
			break
		}
	}
	// Git treats a folder with nothing tracked in it as one thing, whether a rule names it or only all its files.
	for _, dir := range slices.Backward(parents) {
		if tracked, err := g.ask("ls-files", "--", dir); err != nil || tracked == "" {
			return dir
		}
	}
	return pathspec
}

func (g *gitCall) remove(a args) {
	if a.has("-n --dry-run") {
		return
	}
	g.state(effect.Overwrite)
	if !a.has("--cached") {
		g.files(effect.Delete, effect.Tracked, a.operands...)
	}
}

func (g *gitCall) move(a args) {
	if a.has("-n --dry-run") {
		return
	}
	g.state(effect.Overwrite)
	for _, p := range placements(g.Command, a) {
		if a.has("-f --force") {
			clearName(g.Command, a, p.to)
		}
		g.Rename(p.from, p.to)
	}
}

func (g *gitCall) stash(a args) {
	verb := a.operand(0)
	if a.dashes == 0 {
		verb = "push"
	}
	stashed := "git stash " + g.root() // the classes of file that the line itself has put away
	switch verb {
	case "list", "show":
	case "drop", "clear":
		g.state(effect.Delete)
		if classes, err := strconv.ParseUint(g.Noted(stashed), 10, 8); err == nil {
			g.files(effect.Delete, effect.GitSet(classes))
		}
	case "create", "store":
		g.state(effect.Create)
	case "branch":
		g.noteBranch(a.operand(1))
		g.moveTree(effect.Overwrite)
	case "pop", "apply":
		g.Note(stashed, "")
		g.moveTree(effect.Overwrite)
	default:
		classes := effect.Tracked
		if a.has("-a --all") {
			classes |= effect.Untracked | effect.Ignored
		} else if a.has("-u --include-untracked") {
			classes |= effect.Untracked
		}
		g.state(effect.Overwrite)
		g.files(effect.Overwrite, classes)
		g.Note(stashed, strconv.Itoa(int(classes)))
	}
}

func (g *gitCall) integrate(a args) {
	switch {
	case a.has("--dry-run --show-current-patch"):
	case a.has("--abort --skip"):
		g.moveTree(effect.Delete)
	case !g.Local() && (g.sub == "pull" || a.has("--ff-only")) && !a.has("-f --force"): // git stops rather than lose an edit
		g.moveTree(effect.Create)
	default:
		g.moveTree(effect.Overwrite)
		g.runsHooks("pre-merge-commit post-merge pre-rebase post-rewrite post-checkout post-commit pre-applypatch post-applypatch")
	}
}

func (g *gitCall) rebase(a args) {
	g.integrate(a)
	for _, command := range a.values("-x --exec") {
		g.In(g.root()).Script(command)
	}
	if a.has("--root") {
		g.noteBranch(a.operand(0))
	} else {
		g.noteBranch(a.operand(1))
	}
}

func (g *gitCall) apply(a args) {
	g.Do(effect.Overwrite, a.value("--build-fake-ancestor"))
	if a.has("--check --stat --numstat --summary") && !a.has("--apply") {
		return
	}
	if a.has("--unsafe-paths") {
		g.Opaque()
	}
	if a.has("--cached --index -3 --3way -N --intent-to-add") {
		g.state(effect.Overwrite)
	}
	if !a.has("--cached") {
		g.files(effect.Overwrite, effect.Tracked)
		g.files(effect.Create, effect.Untracked|effect.Ignored)
	}
}

func (g *gitCall) fromIndex(a args) {
	g.Do(effect.Overwrite, a.value("--index-output"))
	switch {
	case g.sub == "read-tree" && a.has("-n --dry-run"):
	case g.sub == "read-tree" && a.has("-u"):
		g.moveTree(effect.Delete)
	case g.sub == "read-tree":
		g.state(effect.Overwrite)
	case a.has("--prefix"):
		g.In(g.root()).Do(effect.Overwrite, namesBelow(g.Command, filepath.Dir(a.value("--prefix")+"x"), effect.Filter{}))
	case a.has("--temp"):
		g.Opaque()
	case a.has("-f --force"):
		g.files(effect.Delete, effect.Tracked, a.operands...)
	default:
		g.files(effect.Create, effect.Tracked, a.operands...)
	}
}

// sparseCheckout also removes the ignored files of the folders that it leaves out.
func (g *gitCall) sparseCheckout(a args) {
	if !among(a.operand(0), "list check-rules") {
		g.state(effect.Overwrite)
		g.files(effect.Overwrite, effect.Tracked|effect.Ignored)
	}
}

func (g *gitCall) worktree(a args) {
	verb := a.operand(0)
	if verb == "" || verb == "list" || a.has("-n --dry-run") {
		return
	}
	g.state(effect.Overwrite)
	switch verb {
	case "add":
		g.Mkdir(a.operand(1))
		g.runsHooks("post-checkout")
	case "repair":
		g.relinkWorktrees()
	case "remove":
		g.Do(effect.Delete, g.worktreeNamed(a.operand(1)))
	case "move":
		for _, p := range placements(g.Command, args{operands: []string{g.worktreeNamed(a.operand(1)), a.operand(2)}}) {
			g.Rename(p.from, p.to)
		}
	}
}

// worktreeNamed allows for git's taking the last part of a worktree's path as its name.
func (g *gitCall) worktreeNamed(word string) string {
	for _, dir := range g.worktrees() {
		if strings.HasSuffix(dir, "/"+word) && !g.Exists(word+"/.git") {
			return dir
		}
	}
	return word
}

func (g *gitCall) worktrees() (dirs []string) {
	listing, _ := g.ask("worktree", "list", "--porcelain") // no answer, no worktrees
	for _, line := range linesOf(listing) {
		if dir, ok := strings.CutPrefix(line, "worktree "); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// relinkWorktrees records that git rewrites the file by which each linked worktree finds it.
func (g *gitCall) relinkWorktrees() {
	for _, dir := range g.worktrees() {
		if !g.IsDir(dir + "/.git") {
			g.Do(effect.Overwrite, dir+"/.git")
		}
	}
}

func (g *gitCall) submodule(a args) {
	switch verb := a.operand(0); {
	case verb == "" || among(verb, "status summary"):
	case verb == "foreach":
		command := grammar{leading: true}.parse(g.rest[slices.Index(g.rest, verb)+1:]).operands
		for _, dir := range g.submodules(nil) {
			g.In(dir).Script(strings.Join(command, " "))
		}
	case verb == "deinit":
		g.state(effect.Overwrite)
		for _, dir := range g.submodules(a.from(1)) {
			g.Do(effect.Delete, dir)
		}
	case verb == "update":
		g.state(effect.Overwrite)
		for _, dir := range g.submodules(a.from(1)) {
			(&gitCall{Command: g.In(dir)}).moveTree(effect.Overwrite)
		}
	default:
		g.moveTree(effect.Overwrite)
	}
}

// submodules returns the folders of the submodules at or below paths, or of all of them.
func (g *gitCall) submodules(paths []string) (dirs []string) {
	root := g.root()
	modules, _ := g.ReadFile(root + "/.gitmodules") // no file, no submodules
	for _, line := range linesOf(modules) {
		key, value, _ := strings.Cut(line, "=")
		dir := filepath.Join(root, strings.Trim(value, " \t\r\""))
		selects := func(pathspec string) bool { return effect.Inside(dir, g.Resolve(g.reach(pathspec))) }
		if strings.TrimSpace(key) == "path" && (len(paths) == 0 || slices.ContainsFunc(paths, selects)) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return []string{root + "/" + g.Hole(shell.Fresh, "submodule")}
	}
	return dirs
}

func (g *gitCall) bisect(a args) {
	if among(a.operand(0), "log terms view visualize help") {
		return
	}
	g.moveTree(effect.Overwrite)
	g.noteBranch(g.Hole(shell.Unseen, "HEAD"))
	if a.operand(0) == "run" {
		g.Exec(g.rest[1:]...)
	}
}

func (g *gitCall) rewriteHistory(a args) {
	if a.has("--analyze --dry-run") {
		g.state(effect.Create)
		return
	}
	g.moveTree(effect.Delete)
	if filters := a.values("--tree-filter --index-filter --env-filter --msg-filter --commit-filter --parent-filter --setup"); len(filters) > 0 {
		scratch := g.In(g.Temp(g.root(), true))
		for _, filter := range filters {
			scratch.Script(filter)
		}
	}
}

func (g *gitCall) lfs(a args) {
	switch verb := a.operand(0); {
	case verb == "" || among(verb, "ls-files status env version locks logs pointer help") || a.has("--dry-run"),
		verb == "migrate" && a.operand(1) == "info", verb == "track" && len(a.operands) == 1:
	case among(verb, "push lock unlock"):
		g.Would(effect.RemoteAdd, "update the remote's large files")
	case among(verb, "track untrack"):
		g.Do(effect.Overwrite, ".gitattributes")
	case among(verb, "install uninstall"):
		g.state(effect.Overwrite)
		g.Do(effect.Overwrite, g.globalConfig())
	case verb == "fetch":
		g.state(effect.Create)
	case among(verb, "prune migrate"):
		g.moveTree(effect.Delete)
	default:
		g.moveTree(effect.Overwrite)
	}
}
