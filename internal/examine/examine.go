// Package examine collects the evidence about a command: what it would do, to what, and how much of that a checkpoint covers.
// It runs under the account that the command gets, and decides nothing.
package examine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"backstay/internal/catalog"
	"backstay/internal/config"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/secret"
	"backstay/internal/shell"
)

// An Evidence is the evidence about a request. Policy decides on it.
type Evidence struct {
	Findings []effect.Finding
	// Commands is every program that it would start, if the request asked.
	Commands []effect.Invocation
	// ShellActs says, of a strict request, that those commands are not all that it does.
	ShellActs bool
	// Entry is the ledger's record of the checkpoint, if one was made.
	Entry ledger.EntryID
	// Order is for the request's watch. It is optional unless the request is to be watched.
	Order *history.Order `json:"-"`
	// Background says that the request may still be at work when it returns.
	Background bool
	// Notices are things to tell the user once.
	Notices []string
	// Failure says why the request could not be judged, if it could not.
	Failure string
	// ReadsStdin says that the evidence depends on the request's input.
	ReadsStdin bool
	// Always is what a person who is asked may answer for good. It is kept with the entry.
	Always []policy.Standing `json:"-"`

	trace *trace
	tips  []string // see [Identity.Tips]
}

// An examination is a request that is being examined.
type examination struct {
	Evidence
	request   Request
	places    evidence.Places
	workspace string // empty in a folder that is too wide to be one
	repos     map[string]*evidence.Repo
	foreign   map[string][]string     // see foreignIn
	mayDoMore bool                    // see [shell.Result]
	making    []effect.Thing          // what it would make that is not there yet
	claims    map[string]effect.Claim // see [shell.Result]
}

// An Examiner examines requests under one account, and saves what they may change.
type Examiner struct {
	history.Archive
	// HookFiles returns the agents' settings through which a line in a workspace could turn a hook off.
	HookFiles func(workspace, line string) []string
}

// Explain examines a request and what a checkpoint would cover, and saves nothing.
func (g *Examiner) Explain(ctx context.Context, request Request) Evidence {
	return g.judge(request, withFiles(ctx, g.rehearse, g.checkResources))
}

// Admit examines a request, and opens its entry, which must then be settled or cancelled.
// Unless the request is to be watched, it checkpoints what that may change.
func (g *Examiner) Admit(ctx context.Context, request Request) Evidence {
	if request.Watched {
		return g.judge(request, withFiles(ctx, g.order, g.saveResources, g.noteMaking))
	}
	found := g.judge(request, withFiles(ctx, g.contain, g.saveResources, g.noteMaking))
	if found.Entry != 0 && !found.Background {
		history.TellWatcher(g.Paths, history.JoinEntry, found.Entry)
	}
	return found
}

// Roots returns what to save before a request whose changes no watch can see.
func (g *Examiner) Roots(request Request) ([]string, error) {
	var roots []string
	found := g.judge(request, func(j *examination) error {
		if j.mayChangeFiles() {
			roots = j.roots()
		}
		return nil
	})
	if found.Failure != "" {
		return nil, errors.New(found.Failure)
	}
	return roots, nil
}

// Deletes returns the paths that a program would delete with all that is below them.
func (g *Examiner) Deletes(request Request) (paths []string) {
	for _, f := range g.judge(request, func(*examination) error { return nil }).Findings {
		if f.Kind == effect.Delete && f.Target.Extent == effect.Exact && f.Target.Only == (effect.Filter{}) && !g.Places().TooWide(f.Target.Path) {
			paths = append(paths, f.Target.Path)
		}
	}
	return paths
}

// mayChangeFiles counts even a push, which runs the repository's hooks, if there is to be a watch.
func (j *examination) mayChangeFiles() bool {
	return policy.WorthSaving(j.Findings) || j.request.Watched && len(j.Findings) > 0 || j.mayDoMore
}

type step func(context.Context, *examination) error

// withFiles sees to a request's files, and then takes the other steps.
func withFiles(ctx context.Context, files step, others ...step) func(*examination) error {
	return func(j *examination) error {
		if j.mayChangeFiles() {
			if err := files(ctx, j); err != nil {
				return err
			}
		}
		for _, other := range others {
			if err := other(ctx, j); err != nil {
				return err
			}
		}
		return nil
	}
}

// judge never fails: whatever goes wrong becomes evidence, on which policy holds.
func (g *Examiner) judge(request Request, save func(*examination) error) Evidence {
	j := &examination{request: request, repos: map[string]*evidence.Repo{}, foreign: map[string][]string{}}
	err := func() (err error) {
		defer history.RecoverInto(&err)
		if err := g.examine(j); err != nil {
			return err
		}
		return save(j)
	}()
	if err != nil {
		j.Failure = secret.Mask(err.Error())
	}
	return j.Evidence
}

// examine works out the request's effects, and takes a first look at their targets.
func (g *Examiner) examine(j *examination) error {
	if !filepath.IsAbs(j.request.Dir) {
		return fmt.Errorf("the working directory %q is not an absolute path", j.request.Dir)
	}
	result, err := j.analyse()
	masked := map[string]string{}
	mask := func(text string) string {
		if _, ok := masked[text]; !ok {
			masked[text] = secret.Mask(text)
		}
		return masked[text]
	}
	if j.request.ListCommands {
		j.Commands = j.trace.invocations(mask)
		j.ShellActs = j.request.Strict && j.trace.shellActs()
		j.trace.markLifelines(result.Effects)
	}
	result.Effects = append(j.trace.withoutProxied(result.Effects), j.request.saving()...)
	if j.request.Strict && err == nil {
		result.Effects = append(result.Effects, j.trace.evaluations()...)
	}
	j.Background, j.mayDoMore = result.Background && !j.request.Watched, result.MayDoMore && j.request.Watched
	if err != nil || len(result.Effects) == 0 && !j.mayDoMore {
		return err
	}
	j.request.Dir = evidence.Canonical(j.request.Dir)
	j.places = g.Places()
	j.workspace = j.places.Workspace(j.request.Dir)
	if j.request.Edit == nil && g.HookFiles != nil {
		for _, file := range g.HookFiles(j.workspace, j.request.String()+string(j.request.Stdin)) {
			j.places.Hooks = append(j.places.Hooks, evidence.Canonical(file), filepath.Join(evidence.Canonical(filepath.Dir(file)), filepath.Base(file)))
		}
	}
	j.making, j.claims = result.Makes, result.Claims
	result.Effects = g.withoutOwn(j, g.withoutLocal(j, result.Effects), result.Background)
	j.askRemotes(result.Effects)
	j.Findings = j.places.Examine(result.Effects, j.workspace)
	for i := range j.Findings {
		f := &j.Findings[i]
		for _, text := range []*string{&f.Command, &f.Summary, &f.Detail, &f.Target.Text} {
			*text = mask(*text)
		}
		if effect.SameName(filepath.Base(f.Target.Path), config.ProjectFile) && !f.Missing && f.Zone != effect.OwnState {
			f.Zone = effect.RulesFile
		}
		if j.request.Edit != nil {
			j.request.Edit.guard(f)
		}
		f.Rebuild = j.rebuild(*f)
	}
	if j.request.Strict {
		j.Findings = append(j.Findings, j.plantings()...)
	}
	return nil
}

func (j *examination) analyse() (shell.Result, error) {
	r := j.request
	j.trace = &trace{request: r}
	ctx := shell.Context{View: j.trace, Programs: j.trace.judge, Sockets: catalog.JudgeSocket, Dir: r.Dir, Env: r.Env, WholeEnv: r.WholeEnv, Strict: r.Strict, Stdin: func() (string, bool) {
		j.ReadsStdin = true
		return string(r.Stdin), !r.UnknownStdin
	}}
	switch {
	case r.Edit != nil:
		ctx.Programs = r.Edit.judge
		return shell.Argv(ctx, r.Edit.Words())
	case r.Argv != nil:
		return shell.Argv(ctx, r.Argv)
	}
	return shell.Line(ctx, r.Line)
}

func (e *Edit) judge(c *shell.Command) {
	for _, file := range e.Files {
		if file.Deleted {
			c.Do(effect.Delete, file.Path)
		} else {
			c.Do(effect.Overwrite, file.Path)
		}
	}
}

func (e *Edit) guard(f *effect.Finding) {
	for _, file := range e.Files {
		guarded := file.Guard == effect.HookRemoval || file.Guard == effect.HookFile && f.Zone != effect.HookRemoval
		if guarded && evidence.Canonical(file.Path) == evidence.Canonical(f.Target.Path) {
			f.Zone = file.Guard
		}
	}
}

// repo returns the repository that holds path, or nil.
func (j *examination) repo(path string) *evidence.Repo {
	root := j.places.Repository(path)
	if root != "" && j.repos[root] == nil {
		j.repos[root] = evidence.NewRepo(root)
	}
	return j.repos[root]
}
