package tracker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// events is an inotify queue. The kernel adds to it before the call that makes a change returns, so to read it dry is a barrier.
type events struct {
	queue, mounts int
	// room is how many watches we may have.
	room int
}

// Share returns how many folders one process may have the kernel follow. The user's editors need the rest.
func Share() (watches int) {
	limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // then there is no room
	_, _ = fmt.Sscan(string(limit), &watches)
	return watches / 4
}

func openEvents() (e *events, err error) {
	e = &events{room: Share()}
	if e.mounts, err = unix.Open("/proc/self/mounts", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return nil, err
	}
	if e.queue, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
		return nil, errors.Join(err, unix.Close(e.mounts))
	}
	return e, nil
}

func (e *events) close() {
	_, _ = unix.Close(e.queue), unix.Close(e.mounts) // they were only read
	e.queue, e.mounts = -1, -1
}

const (
	losses  = unix.IN_MODIFY | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	changes = losses | unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
	// how never takes events away from a watch that the folder has.
	how = unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_MASK_ADD
)

func (e *events) watchLosses(dir string) (int, error) {
	return unix.InotifyAddWatch(e.queue, dir, losses|how)
}

// TellsOfAll reports whether the kernel knows of each change in a folder. Another machine or a driver can change some filesystems behind its back.
func TellsOfAll(dir string) bool {
	const zfs = 0x2fc12fc1
	own := []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs}
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && slices.Contains(own, uint32(disk.Type))
}

func (e *events) watchChanges(dir string, watches int) (int, error) {
	if !TellsOfAll(dir) || watches >= e.room {
		return 0, errors.ErrUnsupported
	}
	return unix.InotifyAddWatch(e.queue, dir, changes|how)
}

// drain reports false if any event was lost, or a mount has changed.
func (e *events) drain(each func(watch int, gone bool)) (complete bool) {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(e.mounts), Events: unix.POLLPRI}}, 0)
	complete = n == 0 && err == nil
	const mostReads = 256 // a busy writer could keep us here
	var buffer [16 << 10]byte
	for range mostReads {
		if n, err = unix.Read(e.queue, buffer[:]); err != nil {
			return complete && errors.Is(err, unix.EAGAIN)
		}
		for data := buffer[:n]; len(data) >= unix.SizeofInotifyEvent; data = data[unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(data[12:]):] {
			mask := binary.NativeEndian.Uint32(data[4:])
			complete = complete && mask&unix.IN_Q_OVERFLOW == 0
			each(int(int32(binary.NativeEndian.Uint32(data))), mask&unix.IN_IGNORED != 0)
		}
	}
	return false
}
