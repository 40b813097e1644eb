package checkpoint

import (
	"fmt"
	"path/filepath"
	"slices"

	"backstay/internal/durable"
	"backstay/internal/effect"
)

// CheckRoom fails if a disk can't hold what steps put back. What they remove makes no room, as it goes last, unless it is in the way.
func CheckRoom(steps []*Step) error {
	puts := slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.git != nil || s.Action != Restore && s.Action != Revert })
	removals := slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.git != nil || s.Action != Remove })
	obstacles, _ := inTheWay(removals, puts)
	disks, inPlace := disks{}, map[uint64]bool{}
	for _, s := range slices.Concat(puts, obstacles) {
		if s.isItself() { // its other names are written with it
			if inPlace[s.Now.inode] && s.Now.names > 1 {
				continue
			}
			inPlace[s.Now.inode] = true
		}
		disks.of(effect.Parent(s.Path)).needed += s.leastGrowth()
	}
	for _, d := range disks {
		// Some filesystems always report nothing free, and root may write on others that do.
		if d.free > 0 && d.needed > d.free {
			return fmt.Errorf("the undo needs %s on the disk of %s, which has %s free; name fewer paths, or %s",
				effect.Size(d.needed), d.dir, effect.Size(d.free), durable.FreeSpace)
		}
	}
	return nil
}

// leastGrowth leaves out a file that may take no room: one with holes, or one that may come back as a link or a clone.
func (s *Step) leastGrowth() (bytes int64) {
	if n := s.Before; s.Action != Remove && n.IsFile() && (n.names <= 1 || s.isItself()) && n.flags&(sparse|linked) == 0 {
		bytes = n.Size
	}
	if s.Now.IsFile() {
		bytes -= s.Now.Size
	}
	return bytes
}

type disk struct {
	dir          string // a folder on it
	device       uint64
	free, needed int64
}

// disks holds the disk of each folder that has been asked about, and of those above it.
type disks map[string]*disk

// of takes a folder that is missing to be on the disk of its parent.
func (all disks) of(dir string) *disk {
	d := all[dir]
	if d != nil {
		return d
	}
	if parent := filepath.Dir(dir); parent != dir {
		d = all.of(parent)
	}
	if info, err := lstat(dir); err == nil && info.IsDir() && (d == nil || d.device != device(info)) {
		free, _ := freeSpace(dir) // the steps will find out
		d = &disk{dir: dir, device: device(info), free: free}
	} else if d == nil {
		d = &disk{}
	}
	all[dir] = d
	return d
}
