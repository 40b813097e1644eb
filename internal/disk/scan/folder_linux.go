package scan

import (
	"encoding/binary"
	"math"
	"os"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

type listBuffer [32 << 10]byte

var listBuffers = sync.Pool{New: func() any { return new(listBuffer) }}

// list calls visit for each entry. It reads the kernel's records itself, as
// [os.File] would add system calls to every folder and allocations to every entry.
func (f folder) list(visit func(name string, isFolder bool)) error {
	const (
		nextAt   = unsafe.Offsetof(unix.Dirent{}.Off)
		lengthAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
		typeAt   = unsafe.Offsetof(unix.Dirent{}.Type)
		nameAt   = unsafe.Offsetof(unix.Dirent{}.Name)
	)
	buffer := listBuffers.Get().(*listBuffer)
	defer listBuffers.Put(buffer)
	// The last entry on ext4 gives this as the next position, which saves the call that would return nothing.
	const end = math.MaxInt64
	for next := uint64(0); next != end; {
		n, err := unix.Getdents(int(f), buffer[:])
		if n <= 0 {
			return err
		}
		for rest := buffer[:n]; len(rest) > 0; {
			length := binary.NativeEndian.Uint16(rest[lengthAt:])
			name, kind := unix.ByteSliceToString(rest[nameAt:length]), rest[typeAt]
			next = binary.NativeEndian.Uint64(rest[nextAt:])
			switch rest = rest[length:]; {
			case name == "." || name == "..":
			case kind == unix.DT_UNKNOWN: // some filesystems don't say
				info, err := f.stat(name)
				visit(name, err == nil && info.mode.IsDir())
			default:
				visit(name, kind == unix.DT_DIR)
			}
		}
	}
	return nil
}

// mountPoints returns where filesystems are mounted. Without /proc, only devices tell them apart.
func mountPoints() map[string]bool {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	return readMounts(string(table))
}

func readMounts(table string) map[string]bool {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	mounts := map[string]bool{}
	for line := range strings.Lines(table) {
		if fields := strings.Split(line, " "); len(fields) > 4 {
			mounts[unescape.Replace(fields[4])] = true
		}
	}
	return mounts
}
