package history

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/text"
)

// A ChangeReport is a change as a person or a program is told of it.
type ChangeReport struct {
	Path string `json:"path"`
	// Name is what the user would call it. It is safe to show.
	Name   string `json:"name"`
	Change string `json:"change"`
	// To is where it was moved to.
	To    string `json:"to,omitempty"`
	Git   string `json:"git,omitempty"`
	Note  string `json:"note,omitempty"`
	Patch string `json:"patch,omitempty"`
	// Masked is set if values in the patch are hidden, and Outside if the path is not in the workspace.
	Masked  bool `json:"masked,omitempty"`
	Outside bool `json:"outside,omitempty"`
	Undone  bool `json:"undone,omitempty"`
}

// Describe reports one change of a [Diff].
func (h *History) Describe(item Item, detail Detail) (r ChangeReport) {
	var notes []string
	var err error
	if c := item.Change; item.resource == nil {
		if r = h.describe(c); detail != NamesOnly && c.Kind == checkpoint.File && !isMove(c) && !c.Before.IsDir() && !c.After.IsDir() {
			r.Patch, r.Masked, err = h.patch(c, r.Name, detail)
		}
	} else {
		r = ChangeReport{Name: text.Visible(item.resource.Name), Change: "changed", Note: text.Visible(item.resource.What)}
		if detail != NamesOnly && item.net != nil {
			r.Patch, r.Masked, err = item.net.Patch(h.blobs(), item.resource.Name, detail == Revealed)
		}
	}
	if err != nil {
		notes = append(notes, "("+err.Error()+")")
	}
	if item.interrupted {
		notes = append(notes, "(with what others did to it in between)")
	}
	r.Note, r.Outside, r.Undone = strings.TrimSpace(r.Note+" "+strings.Join(notes, " ")), item.outside, item.undone
	return r
}

func (h *History) describe(c checkpoint.Change) ChangeReport {
	r := ChangeReport{Path: c.Path, Name: subject(c, h.dir), Change: "changed", Git: gitSubject(c)}
	switch {
	case isMove(c):
		r.Change, r.To, r.Name = "moved", c.MovedTo, r.Name+" → "+destination(c, h.dir)
	case c.Unseen && c.Before != nil || c.Unseen && c.Kind == checkpoint.GitRef:
		r.Note = "not all of it could be read"
	case c.Kind == checkpoint.GitRef && c.Old != "" && c.New != "":
		r.Note = refValue(c.Old) + " to " + refValue(c.New)
	case c.Kind == checkpoint.GitRef && c.Old == "":
		r.Change, r.Note = "created", "at "+refValue(c.New)
	case c.Kind == checkpoint.GitRef:
		r.Change, r.Note = "deleted", "was "+refValue(c.Old)
	case c.Kind != checkpoint.File:
	case c.Before == nil:
		r.Change = "created"
	case c.After == nil:
		r.Change = "deleted"
	case c.Before.Mode != c.After.Mode:
		r.Note = fmt.Sprint(c.Before.Mode, " to ", c.After.Mode)
	}
	return r
}

// refValue shortens what a ref points to.
func refValue(value string) string {
	if target, ok := strings.CutPrefix(value, "ref: "); ok {
		return strings.TrimPrefix(target, "refs/heads/")
	}
	return fmt.Sprintf("%.12s", value)
}

// destination names where a move went, as the user would from dir.
func destination(c checkpoint.Change, dir string) string {
	c.Path = c.MovedTo
	return subject(c, dir)
}

// merge is how a step is shown that takes a change out of a file and leaves the rest.
const merge checkpoint.Action = "merge"

// A StepReport is a step of an undo as a person or a program is told of it.
type StepReport struct {
	Path   string            `json:"path"`
	Name   string            `json:"name"`
	Git    string            `json:"git,omitempty"`
	Action checkpoint.Action `json:"action"`
	// From names the place that it is moved back from.
	From    string `json:"from,omitempty"`
	Taken   bool   `json:"taken"`
	Mark    string `json:"mark,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Reports describes every step of the plan.
func (u *Undo) Reports() []StepReport {
	all := slices.Grow([]StepReport(nil), len(u.Steps))
	for _, s := range u.Steps {
		all = append(all, u.report(s))
	}
	return append(all, u.resourceReports()...)
}

func (u *Undo) resourceReports() (all []StepReport) {
	for _, s := range u.resourceSteps() {
		r := StepReport{Name: text.Visible(s.Name), Action: checkpoint.Action(s.Action), Taken: s.Taken(), Mark: text.Visible(s.Mark)}
		if s.Problem != nil {
			r.Problem = text.Visible(s.Problem.Error())
		}
		all = append(all, r)
	}
	return all
}

func (u *Undo) report(s Step) StepReport {
	r := StepReport{Path: s.Path, Name: subject(s.Change, u.history.dir), Git: gitSubject(s.Change), Action: s.Action, Taken: s.Taken(), Mark: s.Mark}
	switch {
	case s.move && s.MovedTo != "":
		r.Action, r.From = checkpoint.MoveBack, destination(s.Change, u.history.dir)
	case s.Merged:
		r.Action, r.Mark = merge, cmp.Or(r.Mark, "keeps the later edits")
	case s.LeavesAName():
		r.Mark = cmp.Or(r.Mark, "another hard link to it was not found in time, and keeps the change")
	}
	if s.Problem != nil {
		r.Problem = s.Problem.Error()
	}
	return r
}

// Notable reports the steps that are worth a line. A git folder that comes or goes whole gets only one.
func (u *Undo) Notable() (kept []StepReport) {
	var whole Step
	for _, s := range u.asShown() {
		alike := whole.Step != nil && effect.Inside(s.Path, whole.Path) && s.Action == whole.Action && s.Left == whole.Left
		if s.Problem == nil && (alike || !s.Left && isBookkeeping(s.Change)) {
			continue
		}
		if kept = append(kept, u.report(s)); filepath.Base(s.Path) == ".git" || s.Before == nil && filepath.Base(filepath.Dir(s.Path)) == "worktrees" && s.GitDir != "" {
			whole = s
		}
	}
	return append(slices.Compact(kept), u.resourceReports()...)
}

// isBookkeeping reports whether a change is to a file that git keeps only for itself.
func isBookkeeping(c checkpoint.Change) bool {
	if c.GitDir == "" || c.Kind != checkpoint.File {
		return c.Kind == checkpoint.GitScratch || c.Kind == checkpoint.GitShallow
	}
	// A ref's log goes with the ref.
	return cmp.Or(c.Before, c.After).IsDir() || c.After == nil && effect.Inside(c.Path, filepath.Join(c.GitDir, "logs", "refs"))
}

// subject names what changed, as the user would from dir.
func subject(c checkpoint.Change, dir string) string {
	name := gitSubject(c)
	switch repo := strings.TrimSuffix(c.GitDir, string(filepath.Separator)+".git"); {
	case name == "" && cmp.Or(c.Before, c.After).IsDir():
		name = effect.Relative(c.Path, dir) + string(filepath.Separator)
	case name == "":
		name = effect.Relative(c.Path, dir)
	case !effect.Inside(dir, repo):
		name += " in " + effect.Relative(repo, dir)
	}
	return text.Visible(name)
}

var refWords = strings.NewReplacer("refs/heads/", "branch ", "refs/tags/", "tag ", "refs/remotes/", "remote branch ")

func gitSubject(c checkpoint.Change) string {
	switch c.Kind {
	case checkpoint.GitRef:
		return refWords.Replace(c.Ref)
	case checkpoint.GitIndex:
		return "git's index"
	case checkpoint.GitStash:
		return "git's stashes"
	case checkpoint.GitShallow:
		return "git's shallow history"
	case checkpoint.GitObjects:
		return "git's pruned objects"
	}
	return ""
}

// Summarize says in a few words what an entry changed.
func Summarize(e ledger.Entry) string {
	switch {
	case e.IsJob():
		e.JobStarted = time.Time{}
		return "in the background: " + Summarize(e)
	case e.Unconfirmed && e.Asked:
		return "you were asked, and it was not seen to run"
	case e.Unconfirmed:
		return "still running, refused, or its end was not seen"
	case e.Open():
		return "still running, or its end was not seen"
	}
	var parts []string
	words := []string{" deleted", " changed", " created", " moved"}
	if e.Kind == ledger.Undo {
		words = []string{" removed", " reverted", " restored", " moved back"}
	}
	for i, count := range []int{e.Summary.Deleted, e.Summary.Changed, e.Summary.Created, e.Summary.Moved} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, words[i]))
		}
	}
	if len(parts) > 0 && e.Summary.Files != "" {
		parts[len(parts)-1] += " (" + e.Summary.Files + ")"
	}
	if e.Summary.Git > 0 {
		parts = append(parts, "git's state changed")
	}
	if e.Summary.Resources != "" {
		parts = append(parts, e.Summary.Resources)
	}
	switch {
	case len(parts) > 0 && len(e.Lasting) > 0:
		parts = append(parts, "and more that undo can't take back")
	case len(e.Lasting) > 0:
		return "undo can't take it back"
	case len(parts) == 0:
		return "no file changed"
	}
	return strings.Join(parts, ", ")
}
