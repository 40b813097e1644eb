package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"backstay/internal/desk"
	"backstay/internal/gate"
	"backstay/internal/policy"
)

// Children says how a broker's commands run. By default each runs as its caller.
type Children struct {
	// Account is a name, or UID[:GID], under which they all run.
	Account string
	// SameUser runs them under the daemon's own account, for trials.
	SameUser bool
	// Home replaces the account's home folder, where its checkpoints are kept.
	Home string
	// Env names the daemon's variables that they get too.
	Env []string
}

type account struct {
	uid, gid   int
	groups     []uint32
	name, home string
}

// findAccount looks up a name, or UID[:GID], which need not be in the user database.
func findAccount(spec string) (account, error) {
	name, group, hasGroup := strings.Cut(spec, ":")
	uid, notNumber := strconv.Atoi(name)
	lookup := user.LookupId
	if notNumber != nil {
		lookup = user.Lookup
	}
	a := account{uid: uid, gid: uid, name: name, home: "/nonexistent"}
	found, err := lookup(name)
	if err == nil {
		a.uid, _ = strconv.Atoi(found.Uid) // they are numbers wherever a broker runs
		a.gid, _ = strconv.Atoi(found.Gid)
		a.name, a.home = found.Username, found.HomeDir
		groups, _ := found.GroupIds() // with none, it only has less
		for _, id := range groups {
			if gid, err := strconv.ParseUint(id, 10, 32); err == nil {
				a.groups = append(a.groups, uint32(gid))
			}
		}
	} else if notNumber != nil || uid < 0 {
		return a, fmt.Errorf("there is no account %q", spec)
	}
	if hasGroup {
		if a.gid, err = strconv.Atoi(group); err != nil {
			return a, fmt.Errorf("%q is not a name, or UID:GID", spec)
		}
	}
	return a, nil
}

// A crew has the hands of each account that commands run under.
type crew struct {
	children Children
	fixed    *account

	mu    sync.Mutex
	byUID map[int]*childHands
}

func newCrew(children Children) (*crew, error) {
	c := &crew{children: children, byUID: map[int]*childHands{}}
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
		self, err := findAccount(strconv.Itoa(os.Getuid()))
		self.home, c.fixed = cmp.Or(os.Getenv("HOME"), self.home), &self
		return c, err
	case children.Account != "":
		fixed, err := findAccount(children.Account)
		c.fixed = &fixed
		return c, cmp.Or(err, fixed.isApart())
	}
	return c, nil
}

// isApart checks that commands under a could not read the daemon's files.
func (a account) isApart() error {
	if a.uid == 0 || a.uid == os.Getuid() {
		return desk.Refuse(desk.Forbidden, "commands can't run as %s, who could read the broker's bearer and ledger; start the broker with --run-as another account", a.name)
	}
	return nil
}

func (c *crew) hands(caller desk.Caller) (desk.Hands, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	uid := caller.UID
	if c.fixed != nil {
		uid = c.fixed.uid
	}
	if h := c.byUID[uid]; h != nil {
		return h, nil
	}
	a := c.fixed
	if a == nil {
		found, err := findAccount(fmt.Sprint(caller.UID, ":", caller.GID))
		if err = cmp.Or(err, found.isApart()); err != nil {
			return nil, err
		}
		a = &found
	}
	h := &childHands{env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmp.Or(c.children.Home, a.home), "USER=" + a.name, "LOGNAME=" + a.name}}
	names := c.children.Env
	if h.attributes = detached(a); c.children.SameUser {
		h.attributes, names = detached(nil), append(slices.Clone(names), "XDG_STATE_HOME", "XDG_CONFIG_HOME")
	}
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			h.env = append(h.env, name+"="+value)
		}
	}
	h.workers = newPool(h.env, h.attributes)
	c.byUID[uid] = h
	return h, nil
}

func (c *crew) dismiss() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.byUID {
		h.workers.close()
	}
}

// childHands do all that touches a caller's files under the children's account, never the daemon's.
type childHands struct {
	env        []string
	attributes *syscall.SysProcAttr
	workers    *pool
}

// Environ takes from the caller only what changes how output looks.
func (h *childHands) Environ(offered []string) []string {
	env := slices.DeleteFunc(slices.Clone(offered), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !gate.IsHarmless(pair) || slices.ContainsFunc(h.env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	})
	return append(env, h.env...)
}

func (h *childHands) Inspect(ctx context.Context, q desk.Query) (desk.Report, error) {
	reply, err := h.workers.ask(ctx, order{Inspect: &q})
	return reply.Report, err
}

func (h *childHands) Settle(ctx context.Context, e desk.Ending) (desk.Settled, error) {
	reply, err := h.workers.ask(ctx, order{Settle: &e})
	return reply.Settled, err
}

func (h *childHands) Stash(s desk.Stash) (string, error) {
	reply, err := h.workers.askNow(order{Stash: &s})
	return reply.Path, err
}

func (h *childHands) Start(approval policy.Approval, request gate.Request, program string, stdio gate.Stdio) (desk.Process, error) {
	process, err := gate.Start(approval, request, program, stdio, h.attributes)
	// The daemon has no right to signal another account's process; a worker under that account has.
	return &group{Process: process, send: func(pid int, signal os.Signal) error {
		number, _ := signal.(syscall.Signal)
		_, err := h.workers.askNow(order{Signal: &groupSignal{pid, number}})
		return err
	}}, err
}

// A group is a command together with all that it has started.
type group struct {
	*gate.Process
	send  func(pid int, signal os.Signal) error
	ended atomic.Bool
}

func (g *group) Signal(signal os.Signal) error {
	if g.ended.Load() {
		return os.ErrProcessDone
	}
	return g.send(g.Pid(), signal)
}

func (g *group) Wait() gate.Exit {
	defer g.ended.Store(true)
	return g.Process.Wait()
}
