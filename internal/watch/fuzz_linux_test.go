package watch

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"backstay/internal/testbed"
)

func FuzzAMessageArrivesWithItsDescriptors(f *testing.F) {
	f.Add([]byte("message"), uint16(maxRights+1))
	f.Fuzz(func(t *testing.T, message []byte, count uint16) {
		near, fd, err := openLink()
		testbed.Check(t, err)
		far := newLink(fd)
		defer far.close()
		fds := make([]int, count%(2*maxRights)) // each is the standard input
		go func() {
			defer near.close()
			_ = near.send(message, fds...) // the other end sees what is missing
		}()
		var got []byte
		arrived, err := far.receive(&got)
		if closeAll(arrived...); err != nil || !bytes.Equal(got, message) || len(arrived) != len(fds) {
			t.Errorf("%q came with %d descriptors of %d, %v", got, len(arrived), len(fds), err)
		}
	})
}

// ownRequest returns a call of this process.
func ownRequest() *request {
	r := &request{}
	r.reset(os.Getpid(), abis[0].arch, [6]uint64{}, false)
	return r
}

func FuzzOnlyAnAddressOfThisMachineIsRead(f *testing.F) {
	f.Add(netip.MustParseAddr("127.0.0.1").AsSlice(), uint16(5432))
	f.Add(netip.MustParseAddr("::ffff:127.1.2.3").AsSlice(), uint16(1))
	f.Add(netip.MustParseAddr("2001:db8::1").AsSlice(), uint16(0))
	f.Fuzz(func(t *testing.T, address []byte, port uint16) {
		ip, ok := netip.AddrFromSlice(address)
		if !ok {
			return
		}
		port16 := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, port))
		var pinner runtime.Pinner
		defer pinner.Unpin()
		raw, size := unsafe.Pointer(&unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: port16, Addr: ip.As16()}), unix.SizeofSockaddrInet6
		if ip.Is4() {
			raw, size = unsafe.Pointer(&unix.RawSockaddrInet4{Family: unix.AF_INET, Port: port16, Addr: ip.As4()}), unix.SizeofSockaddrInet4
		}
		pinner.Pin(raw)
		r, want := ownRequest(), ""
		if ip = ip.Unmap(); ip.IsLoopback() || ip.IsUnspecified() {
			want = netip.AddrPortFrom(ip, port).String()
		}
		if r.connect(0, uint64(uintptr(raw)), uint64(size)); r.address != want || r.err != nil {
			t.Errorf("it was read as %q, %v; want %q", r.address, r.err, want)
		}
	})
}

func FuzzAPathLeadsWhereTheKernelTakesIt(f *testing.F) {
	root := testbed.TempDir(f)
	testbed.Check(f, os.MkdirAll(root+"/a/b/c", 0o755))
	testbed.Check(f, os.WriteFile(root+"/a/f", nil, 0o644))
	for link, target := range map[string]string{"l": "a/b", "a/u": "..", "a/b/r": root + "/a/f", "a/b/m": "../../l/c/", "o": "o"} {
		testbed.Check(f, os.Symlink(target, filepath.Join(root, link)))
	}
	f.Add("l/../f", true)
	f.Add("a/u/l//./m/../r", false)
	f.Add("l/", false)
	f.Add("l/../u/a/b/c/./../r", true)
	f.Add("a/u/a/./b/r", false)
	f.Fuzz(func(t *testing.T, path string, follow bool) {
		stat := map[bool]func(string) (os.FileInfo, error){true: os.Stat, false: os.Lstat}[follow]
		want, err := stat(root + "/" + path)
		if err != nil || strings.Contains(path, "proc") || strings.Contains(path, "dev") { // where a file may have no path
			return
		}
		r := ownRequest()
		if r.touch(Alter, name{dir: unix.AT_FDCWD, path: root + "/" + path, follow: follow}); len(r.touches) != 1 {
			t.Fatalf("it was not resolved: %v", r.err)
		}
		if got, err := os.Lstat(r.touches[0].Path); err != nil || !os.SameFile(got, want) {
			t.Errorf("it was resolved to %q, %v", r.touches[0].Path, err)
		}
	})
}

func FuzzNoNameChangesWhatProcSaysOfAThread(f *testing.F) {
	f.Add("a) 1 2 (b")
	f.Add("\nTgid:\t1")
	f.Fuzz(func(t *testing.T, name string) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		thread := unix.Gettid()
		born := birthOf(thread)
		testbed.Check(t, os.WriteFile("/proc/thread-self/comm", []byte(name), 0))
		if process := statusOf(thread).process(); process != os.Getpid() || born == "" || birthOf(thread) != born {
			t.Errorf("its process is %d, and its birth %q, which was %q", process, birthOf(thread), born)
		}
	})
}
