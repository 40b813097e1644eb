package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"backstay/internal/account"
	"backstay/internal/action/command"
	"backstay/internal/action/undo"
	"backstay/internal/gate"
	"backstay/internal/policy"
	"backstay/internal/process"
	"backstay/internal/secret"
	"backstay/internal/wire"
)

// Children says how a broker's commands run. By default each runs as its caller.
type Children struct {
	// Account is a name, or UID[:GID], under which they all run.
	Account string
	// PasswordFile has that account's password, without which Windows starts nothing under it.
	PasswordFile string
	// SameUser runs them under the daemon's own account, for trials.
	SameUser bool
	// Home replaces the account's home folder, where its checkpoints are kept.
	Home string
	// Env names the daemon's variables that they get too.
	Env []string
}

// executors has the executor of each account that commands run under.
type executors struct {
	children Children
	fixed    *account.Login

	mu   sync.Mutex
	byID map[string]*childExecutor
}

func newExecutors(children Children) (*executors, error) {
	c := &executors{children: children, byID: map[string]*childExecutor{}}
	if i := slices.IndexFunc(children.Env, func(name string) bool { return strings.HasPrefix(name, "BACKSTAY_") || strings.Contains(name, "=") }); i >= 0 {
		return nil, fmt.Errorf("--child-env takes the names of the daemon's variables, other than Backstay's own, not %q", children.Env[i])
	}
	if children.SameUser && children.Account != "" {
		return nil, errors.New("give --same-user or --run-as, not both")
	}
	if err := limitPrivileges(!children.SameUser); err != nil {
		return nil, err
	}
	switch {
	case children.SameUser:
		self, err := account.Find(account.Self().ID())
		self.Home, c.fixed = cmp.Or(ownHome(), self.Home), &self
		return c, err
	case children.Account != "":
		fixed, err := account.Find(children.Account)
		if c.fixed = &fixed; err == nil {
			err = isApart(fixed)
		}
		if err == nil {
			_, err = c.of(gate.Caller{}) // so that an account which can't be used stops the start
		}
		return c, err
	case runtime.GOOS == "windows":
		return nil, errors.New("on Windows commands can't run as their caller; give the service --run-as, or add --same-user to let them read and change the ledger")
	}
	return c, nil
}

// isApart checks that commands under a could not read the daemon's files.
func isApart(a account.Login) error {
	if a.UID == 0 || a.Is(account.LocalSystem()) || a.Is(account.Self()) {
		return wire.Refuse(wire.Forbidden, "commands can't run as %s, who could read the broker's bearer and ledger; start the broker with --run-as another account", a.Name)
	}
	return nil
}

func (c *executors) of(caller gate.Caller) (command.Executor, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := caller.ID()
	if c.fixed != nil {
		id = c.fixed.ID()
	}
	if h := c.byID[id]; h != nil {
		return h, nil
	}
	a := c.fixed
	if a == nil {
		found, err := account.Find(fmt.Sprint(caller.UID, ":", caller.GID))
		if err = cmp.Or(err, isApart(found)); err != nil {
			return nil, err
		}
		a = &found
	}
	h := &childExecutor{env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmp.Or(c.children.Home, a.Home), "USER=" + a.Name, "LOGNAME=" + a.Name}}
	var ofAccount []string
	var err error
	if c.children.SameUser {
		h.attributes, ofAccount = detached(nil), variables(strings.Fields(ownVariables))
	} else if h.attributes, ofAccount, err = c.children.logOn(*a); err != nil {
		return nil, err
	}
	h.env = slices.Concat(h.env, variables(c.children.Env), ofAccount)
	h.workers = newPool(h.env, h.attributes)
	c.byID[id] = h
	return h, nil
}

// variables returns those of this process's variables that have the names.
func variables(names []string) (env []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (c *executors) dismiss() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.byID {
		h.workers.close()
	}
}

// A childExecutor does all that touches a caller's files under the children's account, never the daemon's.
type childExecutor struct {
	env        []string
	attributes *syscall.SysProcAttr
	workers    *pool
}

// Environ takes from the caller only what changes how output looks.
func (h *childExecutor) Environ(offered []string) []string {
	env := slices.DeleteFunc(slices.Clone(offered), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !wire.IsHarmless(pair) || slices.ContainsFunc(h.env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	})
	return append(env, h.env...)
}

func (h *childExecutor) Inspect(ctx context.Context, q command.Query) (command.Report, error) {
	reply, err := h.workers.ask(ctx, order{Inspect: &q})
	return reply.Report, err
}

func (h *childExecutor) Settle(ctx context.Context, e command.Ending) (command.Settled, error) {
	reply, err := h.workers.ask(ctx, order{Settle: &e})
	return reply.Settled, err
}

func (h *childExecutor) Restore(ctx context.Context, r undo.Restoration) error {
	_, err := h.workers.ask(ctx, order{Restore: &r})
	return err
}

func (h *childExecutor) Stash(content []byte) (string, func(), error) {
	keeper, err := h.workers.command("keeper")
	if err != nil {
		return "", nil, err
	}
	return secret.Lend(keeper, content)
}

func (h *childExecutor) Start(approval policy.Approval, launch process.Launch, stdio process.Stdio) (command.Process, error) {
	started, err := process.Start(approval, launch, stdio, h.attributes)
	// The daemon has no right to signal another account's process; a worker under that account has.
	return &group{Process: started, send: func(pid int, signal os.Signal) error {
		number, _ := signal.(syscall.Signal)
		_, err := h.workers.askNow(order{Signal: &groupSignal{pid, number}})
		return err
	}}, err
}

// A group is a command together with all that it has started.
type group struct {
	*process.Process
	send  func(pid int, signal os.Signal) error
	ended atomic.Bool
}

func (g *group) Signal(signal os.Signal) error {
	if g.ended.Load() {
		return os.ErrProcessDone
	}
	return g.send(g.Pid(), signal)
}

func (g *group) Wait() process.Exit {
	defer g.ended.Store(true)
	return g.Process.Wait()
}
