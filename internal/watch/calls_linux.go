package watch

import (
	"cmp"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// An abi is one numbering of the system calls.
type abi struct {
	arch   uint32
	column int // in a call's numbers
}

// x32Bit marks the calls of x32, which has amd64's numbers for all that change a file.
const x32Bit = 0x4000_0000

// A call is a system call that can change a file, or that the keeper must know of.
type call struct {
	name string
	// numbers are those of amd64, i386, arm64 and arm. Zero means that it has none there.
	numbers [4]uint32
	// only lets the filter pass over the harmless uses of the call. It may be nil.
	only   *condition
	decode func(*request)
}

// In a decoder, these stand for an argument that the call doesn't have.
const (
	cwd    = -1 // its path starts from the working directory
	noPath = -1 // it acts on the descriptor itself
)

var calls = []call{
	{"openat", [4]uint32{257, 295, 56, 322}, anyOf(2, writeFlags), func(r *request) { r.open(r.name(0, 1), r.args[2]) }},
	{"open", [4]uint32{2, 5, 0, 5}, anyOf(1, writeFlags), func(r *request) { r.open(r.name(cwd, 0), r.args[1]) }},
	{"openat2", [4]uint32{437, 437, 437, 437}, nil, (*request).openat2},
	{"creat", [4]uint32{85, 8, 0, 8}, nil, func(r *request) { r.open(r.name(cwd, 0), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC) }},

	{"truncate", [4]uint32{76, 92, 45, 92}, nil, (*request).truncate},
	{"truncate64", [4]uint32{0, 193, 0, 193}, nil, (*request).truncate},
	{"ftruncate", [4]uint32{77, 93, 46, 93}, nil, (*request).ftruncate},
	{"ftruncate64", [4]uint32{0, 194, 0, 194}, nil, (*request).ftruncate},
	{"fallocate", [4]uint32{285, 324, 47, 352}, anyOf(1, destructiveModes), (*request).ftruncate},
	{"fcntl", [4]uint32{72, 55, 25, 55}, endsAppending, overwriteThrough(0)},
	{"fcntl64", [4]uint32{0, 221, 0, 221}, endsAppending, overwriteThrough(0)},
	{"mmap", [4]uint32{9, 192, 222, 192}, mapsToWrite, overwriteThrough(4)},

	{"unlink", [4]uint32{87, 10, 0, 10}, nil, func(r *request) { r.touch(Unlink, r.name(cwd, 0)) }},
	{"rmdir", [4]uint32{84, 40, 0, 40}, nil, func(r *request) { r.touch(Rmdir, r.name(cwd, 0)) }},
	{"unlinkat", [4]uint32{263, 301, 35, 328}, nil, (*request).unlinkat},

	{"rename", [4]uint32{82, 38, 0, 38}, nil, func(r *request) { r.rename(r.name(cwd, 0), r.name(cwd, 1), 0) }},
	{"renameat", [4]uint32{264, 302, 38, 329}, nil, func(r *request) { r.rename(r.name(0, 1), r.name(2, 3), 0) }},
	{"renameat2", [4]uint32{316, 353, 276, 382}, nil, func(r *request) { r.rename(r.name(0, 1), r.name(2, 3), r.args[4]) }},

	{"chmod", [4]uint32{90, 15, 0, 15}, nil, (*request).alter},
	{"chown", [4]uint32{92, 182, 0, 182}, nil, (*request).alter},
	{"chown32", [4]uint32{0, 212, 0, 212}, nil, (*request).alter},
	{"lchown", [4]uint32{94, 16, 0, 16}, nil, (*request).alterLink},
	{"lchown32", [4]uint32{0, 198, 0, 198}, nil, (*request).alterLink},
	{"fchmod", [4]uint32{91, 94, 52, 94}, nil, (*request).alterOpen},
	{"fchown", [4]uint32{93, 95, 55, 95}, nil, (*request).alterOpen},
	{"fchown32", [4]uint32{0, 207, 0, 207}, nil, (*request).alterOpen},
	{"fchmodat", [4]uint32{268, 306, 53, 333}, nil, func(r *request) { r.alterAt(0) }},
	{"fchmodat2", [4]uint32{452, 452, 452, 452}, nil, func(r *request) { r.alterAt(r.args[3]) }},
	{"fchownat", [4]uint32{260, 298, 54, 325}, nil, func(r *request) { r.alterAt(r.args[4]) }},

	{"setxattr", [4]uint32{188, 226, 5, 226}, nil, (*request).alter},
	{"lsetxattr", [4]uint32{189, 227, 6, 227}, nil, (*request).alterLink},
	{"fsetxattr", [4]uint32{190, 228, 7, 228}, nil, (*request).alterOpen},
	{"setxattrat", [4]uint32{463, 463, 463, 463}, nil, func(r *request) { r.alterAt(r.args[2]) }},
	{"removexattr", [4]uint32{197, 235, 14, 235}, nil, (*request).alter},
	{"lremovexattr", [4]uint32{198, 236, 15, 236}, nil, (*request).alterLink},
	{"fremovexattr", [4]uint32{199, 237, 16, 237}, nil, (*request).alterOpen},
	{"removexattrat", [4]uint32{466, 466, 466, 466}, nil, func(r *request) { r.alterAt(r.args[2]) }},

	{"link", [4]uint32{86, 9, 0, 9}, nil, func(r *request) { r.link(r.name(cwd, 0), r.name(cwd, 1), 0) }},
	{"linkat", [4]uint32{265, 303, 37, 330}, nil, func(r *request) { r.link(r.name(0, 1), r.name(2, 3), r.args[4]) }},
	{"symlink", [4]uint32{88, 83, 0, 83}, nil, func(r *request) { r.symlink(r.name(cwd, 1)) }},
	{"symlinkat", [4]uint32{266, 304, 36, 331}, nil, func(r *request) { r.symlink(r.name(1, 2)) }},
	{"mkdir", [4]uint32{83, 39, 0, 39}, nil, (*request).create},
	{"mknod", [4]uint32{133, 14, 0, 14}, nil, (*request).create},
	{"mkdirat", [4]uint32{258, 296, 34, 323}, nil, (*request).createAt},
	{"mknodat", [4]uint32{259, 297, 33, 324}, nil, (*request).createAt},

	{"chdir", [4]uint32{80, 12, 49, 12}, nil, (*request).chdir},
	{"fchdir", [4]uint32{81, 133, 50, 133}, nil, (*request).chdir},

	{"execve", [4]uint32{59, 11, 221, 11}, nil, func(r *request) { r.execute(r.name(cwd, 0), 1, 0) }},
	{"execveat", [4]uint32{322, 358, 281, 387}, nil, func(r *request) { r.execute(r.name(0, 1), 2, r.args[4]) }},

	{"connect", [4]uint32{42, 362, 203, 283}, nil, func(r *request) { r.connect(r.args[0], r.args[1], r.args[2]) }},
	{"socketcall", [4]uint32{0, 102, 0, 0}, oneOf(0, socketConnect), (*request).socketcall},

	{"ptrace", [4]uint32{101, 26, 117, 26}, oneOf(0, unix.PTRACE_TRACEME, unix.PTRACE_ATTACH, unix.PTRACE_SEIZE), means(debugging)},
	{"prctl", [4]uint32{157, 172, 167, 172}, oneOf(0, unix.PR_SET_NO_NEW_PRIVS), means(confining)},
	{"landlock_restrict_self", [4]uint32{446, 446, 446, 446}, nil, means(confining)},

	{"chroot", [4]uint32{161, 61, 51, 61}, nil, means(rearranging)},
	{"pivot_root", [4]uint32{155, 217, 41, 218}, nil, means(rearranging)},
	{"setns", [4]uint32{308, 346, 268, 375}, nil, means(rearranging)},
	{"mount", [4]uint32{165, 21, 40, 21}, nil, means(rearranging)},
	{"move_mount", [4]uint32{429, 429, 429, 429}, nil, means(rearranging)},
	{"umount", [4]uint32{0, 22, 0, 0}, nil, means(rearranging)},
	{"umount2", [4]uint32{166, 52, 39, 52}, nil, means(rearranging)},
}

// An intent is what a call is for.
type intent int

const (
	touching    intent = iota
	connecting         // it would reach a server
	debugging          // it would trace a thread
	confining          // it gives up privileges
	rearranging        // it may give paths another meaning
)

func means(i intent) func(*request) { return func(r *request) { r.intent = i } }

func findCall(arch, number uint32) *call {
	for _, a := range abis {
		for i := range calls {
			if n := calls[i].numbers[a.column]; a.arch == arch && n != 0 && n == number&^x32Bit {
				return &calls[i]
			}
		}
	}
	return nil
}

// writeFlags are those of which an open needs one to change anything.
const writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// destructiveModes are those of which fallocate needs one to lose or move content.
const destructiveModes = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_ZERO_RANGE | unix.FALLOC_FL_COLLAPSE_RANGE |
	unix.FALLOC_FL_INSERT_RANGE | fallocWriteZeroes

const fallocWriteZeroes = 0x80

func (r *request) open(n name, flags uint64) {
	var op Op
	if flags&unix.O_CREAT != 0 {
		op |= Create
	}
	switch {
	case flags&(writeFlags&^unix.O_CREAT) == 0:
	case flags&(unix.O_APPEND|unix.O_TRUNC) == unix.O_APPEND:
		op |= Append
	default:
		op |= Write
	}
	n.follow = flags&unix.O_NOFOLLOW == 0 && flags&(unix.O_CREAT|unix.O_EXCL) != unix.O_CREAT|unix.O_EXCL
	switch r.opened = &n; {
	case op == 0 || flags&(unix.O_PATH|unix.O_DIRECTORY) != 0 || n.mustBeFolder():
	case op&Create != 0 && flags&unix.O_EXCL != 0:
		r.touch(Create, n)
	default:
		r.touch(op, n)
	}
	for i := range r.touches {
		r.touches[i].Opens = flags&unix.O_ACCMODE != unix.O_RDONLY
	}
}

// openat2 has its flags in memory, where the filter can't see them.
func (r *request) openat2() {
	var how [unix.SizeofOpenHow]byte
	if r.read(r.args[2], how[:]) == len(how) {
		n := r.name(0, 1)
		n.inRoot = binary.NativeEndian.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0
		r.open(n, binary.NativeEndian.Uint64(how[:]))
	}
}

var (
	// endsAppending passes over the usual use of F_SETFL, which is for sockets and pipes.
	endsAppending = oneOf(1, unix.F_SETFL).but(anyOf(2, unix.O_APPEND|unix.O_NONBLOCK))
	mapsToWrite   = anyOf(2, unix.PROT_WRITE).but(anyOf(3, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))
)

// overwriteThrough decodes a call that lets a descriptor overwrite its file. That is news only if it was opened to append.
func overwriteThrough(arg int) func(*request) {
	return func(r *request) {
		if OpenFlags(r.thread, int(int32(r.args[arg])))&unix.O_APPEND != 0 {
			r.touch(Write, r.name(arg, noPath))
		}
	}
}

func (r *request) truncate()  { r.touch(Write, r.name(cwd, 0).followed()) }
func (r *request) ftruncate() { r.touch(Write, r.name(0, noPath)) }
func (r *request) create()    { r.touch(Create, r.name(cwd, 0)) }
func (r *request) createAt()  { r.touch(Create, r.name(0, 1)) }
func (r *request) alter()     { r.touch(Alter, r.name(cwd, 0).followed()) }
func (r *request) alterLink() { r.touch(Alter, r.name(cwd, 0)) }
func (r *request) alterOpen() { r.touch(Alter, r.name(0, noPath)) }

func (r *request) alterAt(flags uint64) {
	n := r.name(0, 1)
	n.follow, n.mayBeEmpty = flags&unix.AT_SYMLINK_NOFOLLOW == 0, flags&unix.AT_EMPTY_PATH != 0
	r.touch(Alter, n)
}

func (r *request) unlinkat() {
	if r.args[2]&unix.AT_REMOVEDIR != 0 {
		r.touch(Rmdir, r.name(0, 1))
	} else {
		r.touch(Unlink, r.name(0, 1))
	}
}

// link counts as a write to its source, which can then be changed under a name that looks new.
func (r *request) link(from, to name, flags uint64) {
	from.follow, from.mayBeEmpty = flags&unix.AT_SYMLINK_FOLLOW != 0, flags&unix.AT_EMPTY_PATH != 0
	r.pair(Touch{Path: r.resolve(from), Op: Write}, Touch{Path: r.resolve(to), Op: Create})
}

func (r *request) symlink(n name) {
	r.touch(Create, n)
	r.redirects = true
}

// pair adds the two ends of a link or a rename. One that is missing now may be made by another thread in time, so the other still counts.
func (r *request) pair(from, to Touch) {
	from.To = cmp.Or(to.Path, from.Path)
	for _, t := range []Touch{from, to} {
		if r.redirects = r.redirects || t.Path == "" || t.Op != Create && leadsElsewhere(t.Path); t.Path != "" {
			r.touches = append(r.touches, t)
		}
	}
}

func (r *request) rename(from, to name, flags uint64) {
	source, target := r.resolve(from), r.resolve(to)
	departure, arrival := Touch{Path: source, Op: Move}, Touch{Path: target, Op: Create | Replace, From: source}
	switch {
	case flags&unix.RENAME_EXCHANGE != 0:
		arrival.Op, arrival.To, departure.From = Move, cmp.Or(source, target), target
	case flags&unix.RENAME_NOREPLACE != 0:
		arrival.Op = Create
	}
	r.pair(departure, arrival)
}
