//go:build linux

// Syscalls changes the files of a folder by calls that shell tools rarely make.
package main

import (
	"fmt"
	"log"
	"os"

	"golang.org/x/sys/unix"
)

func main() {
	dir := must(unix.Open(os.Args[1], unix.O_PATH, 0))
	reading := func(name string) int { return must(unix.Openat(dir, name, unix.O_RDONLY, 0)) }
	emptying := uint64(unix.O_WRONLY | unix.O_TRUNC)

	must(unix.Openat2(dir, "a", &unix.OpenHow{Flags: emptying}))
	must(unix.Openat2(dir, "/../b", &unix.OpenHow{Flags: emptying, Resolve: unix.RESOLVE_IN_ROOT}))
	must(unix.Open(fmt.Sprint("/proc/self/fd/", reading("c")), int(emptying), 0))
	must(unix.Openat(dir, "d", unix.O_RDONLY|unix.O_TRUNC, 0))
	check(unix.Truncate(os.Args[1]+"/e", 1))
	check(unix.Fchmod(reading("f"), 0o600))
	check(unix.Renameat2(dir, "g", dir, "sub", unix.RENAME_EXCHANGE))
	check(unix.Renameat2(dir, "h", dir, "moved", unix.RENAME_NOREPLACE))
	check(unix.Unlinkat(dir, "g/deep/file", 0))
	check(unix.Mkdirat(dir, "made", 0o755))

	if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, 0, 0); errno != unix.ENOSYS {
		log.Fatal("io_uring_setup: ", errno)
	}
}

func must(fd int, err error) int {
	check(err)
	return fd
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
