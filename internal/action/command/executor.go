package command

import (
	"context"
	"os"
	"os/exec"
	"slices"

	"backstay/internal/action/undo"
	"backstay/internal/catalog"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/examine"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/process"
	"backstay/internal/secret"
)

// An Executor looks at files and runs commands, under the account that commands get.
type Executor interface {
	// Environ returns the environment for a command whose caller has offered one.
	Environ(offered []string) []string
	Inspect(context.Context, Query) (Report, error)
	Settle(context.Context, Ending) (Settled, error)
	Start(approval policy.Approval, launch process.Launch, stdio process.Stdio) (Process, error)
	Restore(context.Context, undo.Restoration) error
	// Stash makes a file that only that account can read, until it is released.
	Stash(content []byte) (path string, release func(), err error)
}

// A Process is a command that has started.
type Process interface {
	Signal(os.Signal) error
	Wait() process.Exit
}

// A Query asks for the evidence about a request.
type Query struct {
	Request examine.Request
	// Save has it checkpointed too, after which it must be settled.
	Save bool
	// Identify asks for its full identity, which is costly, and not only for its program.
	Identify bool
}

// A Report is the evidence about a request.
type Report struct {
	examine.Evidence
	examine.Identity
	// Dir is the request's directory, made canonical.
	Dir string
}

func (r Report) part() *policy.Part {
	part := &policy.Part{Findings: r.Findings, Commands: r.Commands, ShellActs: r.ShellActs, Failure: r.Failure}
	if i := slices.IndexFunc(r.Commands, func(c effect.Invocation) bool { return catalog.UsesNetwork(c.Argv[0]) }); i >= 0 {
		part.Client = r.Commands[i].Command
	}
	return part
}

// An Ending says whether a checkpointed request ran.
type Ending struct {
	Entry ledger.EntryID
	Ran   bool
	// Brokered says that it ran for a broker's caller.
	Brokered bool
	// DiffFrom, if set, asks for what it changed, with paths as seen from that directory.
	DiffFrom string
}

// Settled is what became of its entry.
type Settled struct {
	Kept    bool
	Message string
	Diff    string
}

// Local is the executor of this process's own account.
type Local struct{ Examiner *examine.Examiner }

// Environ implements [Executor]. One's own commands get one's own environment.
func (Local) Environ(offered []string) []string { return offered }

// Inspect implements [Executor].
func (h Local) Inspect(ctx context.Context, q Query) (Report, error) {
	r := Report{Dir: evidence.Canonical(q.Request.Dir)}
	if info, err := os.Stat(r.Dir); err != nil || !info.IsDir() {
		r.Failure = "the working directory " + q.Request.Dir + " is gone, or closed to the account that runs commands"
		return r, nil //nolint:nilerr // it is evidence, not our failure
	}
	if q.Save {
		r.Evidence = h.Examiner.Admit(ctx, q.Request)
	} else {
		r.Evidence = h.Examiner.Explain(ctx, q.Request)
	}
	if q.Identify {
		r.Identity = r.Identify()
	} else {
		r.Binary = q.Request.Program()
	}
	return r, nil
}

// Settle implements [Executor].
func (h Local) Settle(ctx context.Context, e Ending) (s Settled, err error) {
	if !e.Ran {
		return s, h.Examiner.Cancel(ctx, e.Entry)
	}
	archive := h.Examiner.Archive
	archive.Brokered = e.Brokered
	archive.Patient = true
	s.Message, s.Kept, err = archive.Settle(ctx, e.Entry)
	if err == nil && s.Kept && e.DiffFrom != "" {
		if s.Diff, err = diffOf(ctx, h.Examiner, e.Entry, e.DiffFrom); err != nil {
			s.Diff, err = "What it changed can't be shown: "+err.Error(), nil
		}
	}
	return s, err
}

// Start implements [Executor].
func (Local) Start(approval policy.Approval, launch process.Launch, stdio process.Stdio) (Process, error) {
	return process.Start(approval, launch, stdio, nil)
}

// Restore implements [Executor].
func (h Local) Restore(ctx context.Context, r undo.Restoration) error {
	return undo.Restore(ctx, h.Examiner.Archive, r)
}

// Stash implements [Executor].
func (Local) Stash(content []byte) (string, func(), error) {
	program, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	return secret.Lend(exec.Command(program, "server", "keeper"), content)
}
