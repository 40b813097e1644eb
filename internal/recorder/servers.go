package recorder

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"backstay/internal/catalog"
	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/history"
	"backstay/internal/resource"
	"backstay/internal/resource/local"
	"backstay/internal/watch"
)

// servers is what a watcher knows of the listeners that its programs connect to.
type servers struct {
	// ordinary holds the addresses that need no saving, and the folders that hold no running server's data.
	ordinary sync.Map
	// live holds, by folder, the server that was found to be running from it.
	live sync.Map
	// arguments holds, by process, those of the clients that erase their passwords.
	arguments sync.Map
	// saved holds, by address, the database servers that the entry has, each with a process that has connected to it.
	saved map[string]client
	// counts holds, by address, how many connections the entry has made. Uncounted is set if it may have made others, out of sight.
	counts    map[string]int
	uncounted bool
	// sockets are the last that were counted.
	sockets []string
}

// count takes a socket once, since some clients call connect again to learn how it went.
func (s *servers) count(c watch.Connection) {
	const remembered = 64
	socket, err := os.Readlink(procPath(c.Pid, fmt.Sprint("fd/", c.Descriptor)))
	if socket += c.Address; err != nil || !slices.Contains(s.sockets, socket) {
		s.counts[c.Address]++
		s.sockets = append(s.sockets[max(0, len(s.sockets)+1-remembered):], socket)
	}
}

// takeCounts returns nil unless they are complete, and begins anew.
func (s *servers) takeCounts() (counts map[string]int) {
	if !s.uncounted {
		counts = s.counts
	}
	s.counts, s.uncounted = map[string]int{}, false
	return counts
}

type client struct {
	history.Connection
	pid int
}

// Connecting implements [watch.Handler]. Where all of a command line could be read, what it does to a database is known already.
func (w *Watcher) Connecting(c watch.Connection) (err error) {
	defer history.RecoverInto(&err)
	_, ordinary := w.servers.ordinary.Load(c.Address)
	unknown := slices.ContainsFunc(w.order.Entry.Effects, func(e effect.Effect) bool { return e.Kind == effect.Unknown })
	if ordinary || worksForBackstay(c.Pid) {
		return nil
	} else if !unknown && !w.order.NeedsLogin {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.servers.count(c)
		return nil
	}
	server, err := local.Find(w.link.ctx, c.Address, resource.Project{Home: w.link.examiner.Paths.Home, Env: os.Environ()})
	if errors.Is(err, local.ErrNobody) {
		return nil
	} else if err != nil || slices.Contains(descendants(), server.PID) { // the watch has the files of a server that the command has started
		w.servers.ordinary.Store(c.Address, true)
		return nil //nolint:nilerr // what is not proved to be a database on this machine is never copied
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.servers.count(c)
	known, saved := w.servers.saved[c.Address]
	if known.pid = processOf(c.Pid); saved {
		w.servers.saved[c.Address] = known
		return nil
	}
	known.Connection = w.servers.connectionOf(known.pid, server.Kind, c.Address)
	if unknown {
		return w.saveServer(known)
	}
	// If its database is saved already, a failure only leaves the comparison to an undo.
	if _, err := w.ask(request{Login: &known.Connection}); err != nil && len(w.order.Pending) > 0 {
		return fmt.Errorf("refused a connection: %w", err)
	}
	return nil
}

func (w *Watcher) saveServer(c client) error {
	a, err := w.ask(request{Reach: &c.Connection})
	if err != nil {
		return fmt.Errorf("refused a connection: %w", err)
	} else if !a.Fresh {
		return fmt.Errorf("the database server at %s is not ready yet: %w", c.Address, syscall.ECONNREFUSED)
	}
	w.servers.saved[c.Address] = c
	return nil
}

// carryOver saves again, for the next entry, the servers whose clients live on. Those need make no new connection.
func (w *Watcher) carryOver(clients map[string]client, alive []int) (err error) {
	for _, c := range clients {
		if slices.Contains(alive, c.pid) {
			err = errors.Join(err, w.saveServer(c))
		}
	}
	return err
}

// noteArguments keeps those that will be gone by the time that their program connects.
func (s *servers) noteArguments(e watch.Exec) {
	if catalog.ErasesPassword(e.Program) {
		s.arguments.Store(processOf(e.Pid), e.Argv())
	} else {
		s.arguments.Delete(e.Pid)
	}
}

// connectionOf gathers what a process may have found its database by.
func (s *servers) connectionOf(pid int, kind, address string) history.Connection {
	c := history.Connection{Kind: kind, Address: address, Env: procList(pid, "environ")}
	c.Dir, _ = os.Readlink(procPath(pid, "cwd")) // then the entry's will do
	noted, _ := s.arguments.Load(pid)
	argv, _ := noted.([]string)
	if len(argv) == 0 {
		argv = procList(pid, "cmdline")
	}
	c.Env = append(c.Env, catalog.LoginVariables(argv, kind, address)...)
	return c
}

// spareLiveData refuses to remove a file of a running database server's, since a copy that is made file by file would not start again.
func (w *Watcher) spareLiveData(t watch.Touch) error {
	if t.Op&(watch.Unlink|watch.Move) == 0 || !evidence.MayBeData(t.Path) || effect.InsideAny(t.Path, w.order.Unsaved) {
		return nil
	}
	for dir := range effect.Climb(effect.Parent(t.Path)) {
		if _, ordinary := w.servers.ordinary.Load(dir); ordinary {
			return nil
		}
		if server, live := w.serverIn(dir); live && !slices.Contains(descendants(), server.PID) {
			return fmt.Errorf("refused a change to %s, from which %s is running. Stop that server first", dir, server)
		}
	}
	for dir := range effect.Climb(effect.Parent(t.Path)) {
		w.servers.ordinary.Store(dir, true)
	}
	return nil
}

// serverIn looks at every process, so it does that again only once the server that it found has ended.
func (w *Watcher) serverIn(dir string) (evidence.Process, bool) {
	if known, ok := w.servers.live.Load(dir); ok {
		if _, err := os.Stat(procPath(known.(evidence.Process).PID, "cwd")); err == nil || os.IsPermission(err) {
			return known.(evidence.Process), true
		}
	}
	server, live := evidence.ServerIn(w.link.ctx, dir)
	if live {
		w.servers.live.Store(dir, server)
	}
	return server, live
}

// reach saves the databases that a connection may lead to. It reports false if their server does not answer yet.
func (r *Recorder) reach(c history.Connection) (saved bool, err error) {
	if err := r.logIn(c); err != nil {
		return false, err
	}
	if err := r.beginSpell(); err != nil {
		return false, err
	}
	return r.spell.SaveServer(r.ctx, r.current(), c, r.order.Unsaved)
}

// logIn lets the entry's databases be saved and compared with the password that a client has used. That stays in memory.
func (r *Recorder) logIn(c history.Connection) error {
	r.examiner.Env = append(slices.Clone(r.examiner.Env), c.Env...)
	return r.savePending(c)
}

// savePending saves the databases that the hook left to the watch, as far as a connection may lead to them.
func (r *Recorder) savePending(c history.Connection) (err error) {
	if len(r.order.Pending) == 0 {
		return nil
	}
	if err = r.beginSpell(); err == nil {
		r.order.Pending, err = r.spell.SavePending(r.ctx, r.current(), c, r.order.Pending)
	}
	return err
}
