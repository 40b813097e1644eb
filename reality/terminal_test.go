//go:build peers && linux

package reality

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

// undoSlowly takes an entry back at a terminal, where the person writes in a file before they agree to the plan.
func (s *scene) undoSlowly(id string) int {
	keyboard, terminal := s.openTerminal()
	defer keyboard.Close()
	cmd := s.command(testbed.Binary(s.t), "undo", id)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, s.transcript, terminal
	s.say("$ backstay undo %s", id)
	testbed.Check(s.t, cmd.Start())
	terminal.Close()
	testbed.Check(s.t, keyboard.SetDeadline(time.Now().Add(patience)))
	var screen strings.Builder
	for part, answered := make([]byte, 4096), false; ; {
		size, err := keyboard.Read(part)
		if screen.Write(part[:size]); err != nil {
			break
		} else if !answered && strings.Contains(screen.String(), "[y/N]") {
			s.jot()
			_, err = keyboard.WriteString("y\n")
			answered = err == nil
		}
	}
	s.say("%s", &screen)
	return s.await(cmd)
}

func (s *scene) openTerminal() (keyboard, terminal *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	testbed.Check(s.t, err)
	testbed.Check(s.t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	testbed.Check(s.t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testbed.Check(s.t, err)
	return os.NewFile(uintptr(fd), "keyboard"), terminal
}
