package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// answer decides on one call, for which r is scratch space.
func (k *keeper) answer(w waiting, r *request) {
	c := findCall(w.arch, w.number)
	for told, toldAt := []Touch(nil), uint64(0); ; {
		redirections := k.sequence.begin(int(w.thread))
		if len(told) > 0 {
			told = k.sequence.unmoved(told, toldAt)
		}
		r.reset(int(w.thread), w.arch, w.args, k.rearranged.Load())
		if c.decode(r); r.intent != touching || r.exec != nil || r.err != nil {
			k.answerOther(w, r, c)
		} else if !k.sequence.claim(r.thread, r.touches) {
			continue
		} else if objection := k.announce(r, told); objection != nil {
			k.sequence.refuse(r.thread)
			k.conclude(w, objection)
		} else if !k.sequence.admit(w, redirections, r) {
			told, toldAt = slices.Clone(r.touches), redirections
			continue
		}
		return
	}
}

// answerOther decides on a call that does not just touch files.
func (k *keeper) answerOther(w waiting, r *request, c *call) {
	switch {
	case r.intent == connecting && r.address == "":
		w.proceed()
	case r.intent == connecting:
		k.conclude(w, k.handler.Connecting(Connection{r.address, r.thread, r.socket}))
	case !w.valid(): // for a touch or a connection, the worst that could follow is a needless copy
	case errors.Is(r.err, fs.ErrPermission):
		k.conclude(w, k.announceHidden(r.thread))
	case r.err != nil:
		k.conclude(w, fmt.Errorf("we can't see which file %s means by its %s: %w", statusOf(r.thread)["Name"], c.name, r.err))
	case r.exec != nil:
		k.answerExec(w, r)
	case r.intent == debugging && r.args[0] == unix.PTRACE_TRACEME:
		k.tracer.yield(w, r.thread)
	case r.intent == debugging:
		k.tracer.yield(w, threadNamed(r.thread, int(int32(r.args[1]))))
	case r.intent == confining:
		k.door.bar(r.thread)
		w.proceed()
	case r.intent == rearranging:
		k.rearranged.Store(true)
		w.proceed()
	}
}

func (k *keeper) answerExec(w waiting, r *request) {
	e := r.exec
	e.Dir = cmp.Or(e.Dir, k.dir)
	e.Privileged = gainsPrivilege(e.Program, &e.file) && k.door.admits(r.thread)
	if err := k.handler.Executing(e.Exec); err != nil || !e.Privileged {
		k.conclude(w, err)
	} else {
		k.runOutside(w, r)
	}
}

// announceHidden presents a process that hides its memory, as ssh-agent does, as a privileged program.
// Its calls can't be read, so once the handler has agreed to that, they go ahead.
func (k *keeper) announceHidden(thread int) error {
	s := statusOf(thread)
	process := [2]string{s["Tgid"], birthOf(s.process())}
	if _, known := k.hidden.Load(process); known {
		return nil
	}
	err := k.handler.Executing(Exec{Program: s["Name"], Dir: k.dir, Privileged: true, Pid: thread, Argv: func() []string {
		line, _ := os.ReadFile(procOf(thread) + "/cmdline") // it may have gone
		return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	}})
	if err == nil {
		k.hidden.Store(process, true)
	}
	return err
}

// announce tells the handler of each touch, but for those that it has been told of.
func (k *keeper) announce(r *request, told []Touch) error {
	for _, touch := range r.touches {
		if slices.Contains(told, touch) {
			continue
		}
		touch.Pid = r.thread
		if err := k.handler.Before(touch); err != nil {
			return err
		}
	}
	return nil
}

// conclude lets a call go ahead, unless there is an objection.
func (k *keeper) conclude(w waiting, objection error) {
	if objection == nil {
		w.proceed()
		return
	}
	text := "backstay: " + objection.Error() + "\n"
	if _, told := k.told.LoadOrStore(text, true); !told && (!w.valid() || !complain(int(w.thread), text)) {
		k.told.Delete(text)
	}
	if errno, _ := errors.AsType[unix.Errno](objection); errno == unix.ENOSPC || errno == unix.ECONNREFUSED {
		w.fail(errno)
	} else {
		w.fail(unix.EPERM)
	}
}
