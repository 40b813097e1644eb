package checkpoint

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io/fs"
	"time"
)

// An ID names an object by the SHA-256 of its content. The zero ID names nothing.
type ID [sha256.Size]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// ParseID reads what [ID.String] wrote.
func ParseID(s string) (id ID, err error) {
	if raw, err := hex.DecodeString(s); err == nil && len(raw) == len(id) {
		return ID(raw), nil
	}
	return id, fmt.Errorf("%q is not the name of a stored object", s)
}

// A Gap is the reason why a node's content was not saved.
type Gap uint8

// The gaps. Their numbers are stored.
const (
	Saved Gap = iota
	Regenerable
	TooBig
	NoRoom
	OutOfTime
	Unreadable
	Excluded
	TooDeep
)

func (g Gap) String() string {
	return [...]string{
		"saved", "regenerable", "too big to copy", "no room in the store", "not reached in time", "unreadable", "excluded by the config",
		"its path is too long for this system", "not saved",
	}[min(g, TooDeep+1)]
}

type flags uint16

const (
	absent    flags = 1 << iota // a root that did not exist
	racy                        // it could change again without its times changing
	immutable                   // a git object, whose name proves its content
	linked                      // stored as a hard link, under an ID that is not its hash
	hasID
	shallow     // a root that is a folder, of which only the attributes were wanted
	watched     // a root that was saved just before a watched call changed it
	knowsXattrs // its extended attributes were read, so that having none means something
	sparse      // a file with holes
	hasXattrs
	hasNames
	disputed   // a root that somebody else wrote to while its command ran
	strayNames // a root that was changed in place, and has a hard link that was not found in time
)

// A Node is a file, folder, symlink or named pipe as a checkpoint saw it. It carries what
// stat said, so each checkpoint is also the cache that spares the next from reading.
type Node struct {
	Name string
	Mode fs.FileMode
	Size int64
	Gap  Gap
	Link string // a symlink's target

	id           ID // a file's content, or a folder's listing
	flags        flags
	uid, gid     uint32
	mtime, ctime int64
	inode        uint64
	names        uint32 // how many hard links a file has, if it has several
	xattrs       xattrs
}

// Version tells one state of a file from another. A folder's says nothing of what is in it.
func (n *Node) Version() string {
	switch {
	case n == nil:
		return ""
	case n.IsDir():
		return n.Mode.String() + string(n.xattrs)
	}
	return fmt.Sprint(n.Mode, n.Size, n.id, n.Link) + string(n.xattrs)
}

func nodeOf(name string, info fs.FileInfo) Node {
	n := Node{Name: name, Mode: info.Mode(), mtime: info.ModTime().UnixNano()}
	if n.Mode.IsRegular() {
		n.Size = info.Size()
		if count := names(info); count > 1 {
			n.names = uint32(count)
		}
		if hasHoles(info) {
			n.flags |= sparse
		}
	}
	n.uid, n.gid, n.ctime, n.inode = identity(info)
	return n
}

// IsDir and IsFile are false for a nil node, which stands for a path that doesn't exist.
func (n *Node) IsDir() bool { return n != nil && n.Mode.IsDir() }

// IsFile reports whether n is a regular file.
func (n *Node) IsFile() bool { return n != nil && n.Mode.IsRegular() }

// Changed returns when the file was last written, renamed or given other attributes.
func (n *Node) Changed() time.Time { return time.Unix(0, n.ctime) }

// listed reports whether n is a folder whose listing was saved.
func (n *Node) listed() bool { return n.IsDir() && !n.incomplete() }

// worthKeeping is false for nothing, for what a tool makes again, and for sockets and devices.
func worthKeeping(n *Node) bool {
	return n != nil && n.Gap != Regenerable && (n.IsFile() || n.IsDir() || n.Link != "" || n.isPipe() || n.Gap != Saved)
}

func (n *Node) isPipe() bool { return n.Mode&fs.ModeNamedPipe != 0 }

// sameFile reports whether two looks saw one file, not written in between.
func (n *Node) sameFile(m *Node) bool {
	return n.Mode.Type() == m.Mode.Type() && n.Size == m.Size && n.mtime == m.mtime && n.inode == m.inode
}

// withContentOf returns a file that was not saved, as if it had been. The other is the same file at another time.
func (n *Node) withContentOf(saved *Node) *Node {
	whole := *n
	whole.id, whole.Gap, whole.flags = saved.id, Saved, n.flags|saved.flags&linked
	return &whole
}

// untouched reports whether n still describes what stat now says in m.
func (n *Node) untouched(m *Node) bool {
	return n != nil && n.flags&racy == 0 && n.sameFile(m) && n.ctime == m.ctime
}

func sameContent(a, b *Node) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Mode.Type() != b.Mode.Type() || a.Size != b.Size || relinked(a, b):
		return false
	case !a.IsFile():
		return a.Link == b.Link
	case a.Gap == Saved && b.Gap == Saved && (a.flags|b.flags)&linked == 0:
		return a.id == b.id
	case a.Size == 0:
		return true
	case a.flags&b.flags&immutable != 0 && a.inode == b.inode: // git touches the objects that it reuses
		return true
	case a.Gap == Saved && a.flags&linked == 0 && b.Gap != Saved && sameAttributes(a, b):
		return a.sameFile(b) && a.ctime == b.ctime // a writer can put the other time back
	}
	return a.sameFile(b)
}

// relinked reports whether a hard link has been replaced by a file of its own, or the other way round.
// A node that knows no extended attributes may not know its links either.
func relinked(a, b *Node) bool {
	return a.inode != b.inode && (a.names > 1) != (b.names > 1) && a.flags&b.flags&knowsXattrs != 0
}

func sameAttributes(a, b *Node) bool {
	return a.Mode == b.Mode && a.uid == b.uid && a.gid == b.gid && (a.xattrs == b.xattrs || a.flags&b.flags&knowsXattrs == 0)
}

// same reports whether the owner would see no difference. For folders it ignores what is inside.
func same(a, b *Node) bool { return sameContent(a, b) && (a == nil || sameAttributes(a, b)) }

// encodeTree writes nodes, which are sorted by name. docs/formats.md has the layout.
func encodeTree(nodes []Node) []byte {
	data := binary.AppendUvarint(make([]byte, 0, 96*len(nodes)), uint64(len(nodes)))
	for i := range nodes {
		n := &nodes[i]
		f := n.flags
		if n.id != (ID{}) {
			f |= hasID
		}
		if n.names != 0 {
			f |= hasNames
		}
		if n.xattrs != "" {
			f |= hasXattrs
		}
		for _, v := range [...]uint64{
			uint64(f), uint64(n.Gap), uint64(n.Mode), uint64(n.uid), uint64(n.gid), uint64(n.Size),
			uint64(n.mtime), uint64(n.ctime), n.inode, uint64(len(n.Name)), uint64(len(n.Link)),
		} {
			data = binary.AppendUvarint(data, v)
		}
		data = append(append(data, n.Name...), n.Link...)
		if f&hasID != 0 {
			data = append(data, n.id[:]...)
		}
		if f&hasNames != 0 {
			data = binary.AppendUvarint(data, uint64(n.names))
		}
		if f&hasXattrs != 0 {
			data = append(binary.AppendUvarint(data, uint64(len(n.xattrs))), n.xattrs...)
		}
	}
	return data
}

var errBadTree = fmt.Errorf("a listing can't be read: %w", ErrDamaged)

func decodeTree(data []byte) ([]Node, error) {
	const smallestNode = 11
	text := string(data) // all names share this one copy
	count, at := binary.Uvarint(data)
	if at <= 0 || count > uint64(len(data)/smallestNode) {
		return nil, errBadTree
	}
	nodes := make([]Node, count)
	for i := range nodes {
		var v [11]uint64
		for j := range v {
			value, size := binary.Uvarint(data[at:])
			if size <= 0 {
				return nil, errBadTree
			}
			v[j], at = value, at+size
		}
		n := &nodes[i]
		*n = Node{
			flags: flags(v[0]) &^ (hasID | hasNames | hasXattrs), Gap: Gap(v[1]), Mode: fs.FileMode(v[2]), uid: uint32(v[3]), gid: uint32(v[4]),
			Size: int64(v[5]), mtime: int64(v[6]), ctime: int64(v[7]), inode: v[8],
		}
		if left := uint64(len(data) - at); v[9] > left || v[10] > left-v[9] {
			return nil, errBadTree
		}
		n.Name, at = text[at:at+int(v[9])], at+int(v[9])
		n.Link, at = text[at:at+int(v[10])], at+int(v[10])
		if flags(v[0])&hasID != 0 {
			if copy(n.id[:], data[at:]) < len(n.id) {
				return nil, errBadTree
			}
			at += len(n.id)
		}
		if flags(v[0])&hasNames != 0 {
			count, size := binary.Uvarint(data[at:])
			if size <= 0 {
				return nil, errBadTree
			}
			n.names, at = uint32(count), at+size
		}
		if flags(v[0])&hasXattrs != 0 {
			length, size := binary.Uvarint(data[at:])
			if at += size; size <= 0 || length > uint64(len(data)-at) {
				return nil, errBadTree
			}
			n.xattrs, at = xattrs(text[at:at+int(length)]), at+int(length)
		}
	}
	return nodes, nil
}
