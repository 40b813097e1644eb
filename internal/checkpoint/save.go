package checkpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"backstay/internal/durable"
	"backstay/internal/evidence"
	"backstay/internal/regenerable"
)

// Effort is how hard to try to save a root.
type Effort struct {
	// Needed says that a command is about to destroy it. It may then have the
	// store's reserve, and earlier copies of it are read back.
	Needed bool
	// Unlinking says that the command can only remove its names, never write
	// to it, so that a hard link is as good as a copy.
	Unlinking bool
	MaxFile   int64
	// Until is when to stop taking on new content. What an earlier checkpoint
	// saved is still checked after that, until the context ends.
	Until time.Time
}

// An Omission is a path whose content a snapshot lacks.
type Omission struct {
	Path string
	Size int64
	Gap  Gap
	// room is what saving it would take, if none of it were stored.
	room int64
}

// A Saver makes one snapshot.
type Saver struct {
	store  *Store
	budget Budget
	dry    bool
	roots  map[string]Node
	heads  map[string]Node // as they were found
	// earlier is the snapshot that this one is to be compared with, if any.
	earlier  *Snapshot
	cut      map[string]bool // see cutOff
	capacity func() Capacity
	chunks   chunkWriter
	// taken counts the bytes of new content: see isBulky.
	taken atomic.Int64
	// workers holds a token for each folder, large file or chunk that is being saved on a goroutine of its own. There are
	// more than there are processors, as one that waits for the folders below it keeps its token.
	workers chan struct{}

	mu   sync.Mutex
	pack *packWriter
	// goodChunks holds those that have been written or read back.
	goodChunks map[ID]bool
	spent      int64
	newFiles   bool
	omissions  map[string]Omission
	err        error
}

// NewSaver begins a snapshot. It ends with Commit or Abandon.
func (s *Store) NewSaver(budget Budget) *Saver {
	v := &Saver{
		store: s, budget: budget, roots: map[string]Node{}, heads: map[string]Node{}, omissions: map[string]Omission{},
		workers: make(chan struct{}, min(4*runtime.GOMAXPROCS(0), 16)), chunks: chunkWriter{store: s}, goodChunks: map[ID]bool{},
	}
	v.capacity = sync.OnceValue(func() Capacity { return s.Capacity(budget) })
	return v
}

// Revisit begins a snapshot that is to be compared with s. It looks into each
// folder that s listed, even one that has since come to look regenerable.
func (s *Snapshot) Revisit(budget Budget) *Saver {
	v := s.store.NewSaver(budget)
	v.earlier, v.cut = s, map[string]bool{}
	return v
}

// skips reports whether a folder is left out as regenerable.
func (v *Saver) skips(path string) bool {
	if regenerable.Prove(path) == nil {
		return false
	}
	if v.earlier == nil {
		return true
	}
	n, _, _ := v.earlier.Lookup(path) // the comparison reports what can't be read
	return !n.listed() || v.earlier.HasRoot(path)
}

// DryRun begins a snapshot that stores nothing, yet shows what a real one would cover.
// It reads only a large file whose full size would not fit. It can't be committed.
func (s *Store) DryRun(budget Budget) *Saver {
	v := s.NewSaver(budget)
	v.dry = true
	return v
}

// Add saves path, which must be absolute and pass through no symlink. Adding a
// root again saves what was left out before, if the effort is greater.
func (v *Saver) Add(ctx context.Context, path string, effort Effort) error {
	w := v.newWalk(ctx, effort)
	info, err := v.lstat(path)
	if errors.Is(err, fs.ErrPermission) {
		defer v.unlockWay(path)()
		info, err = v.lstat(path)
	}
	if err == nil && info.IsDir() && v.earlier == nil { // a revisit has no use for omissions, and may have very many roots
		maps.DeleteFunc(v.omissions, func(omitted string, _ Omission) bool { return strings.HasPrefix(omitted, path+separator) })
	}
	delete(v.omissions, path)
	switch {
	case evidence.IsAbsent(err):
		v.roots[path] = Node{Name: path, flags: absent}
	case err != nil:
		v.roots[path] = w.omit(path, Node{Name: path, Mode: fs.ModeDir}, Unreadable)
	case info.IsDir() && v.wasShallow(path):
		v.roots[path] = nodeOf(path, info).withXattrs(path).withoutListing()
	default:
		if info.IsDir() {
			w.tracker = v.trackerFor(path, effort)
		}
		v.roots[path] = w.node(anywhere{}, "", nodeOf(path, info), v.prior(path), zoneOf(path))
	}
	return v.err
}

func (v *Saver) newWalk(ctx context.Context, effort Effort) walk {
	return walk{Saver: v, ctx: ctx, effort: effort, started: time.Now(), free: sync.OnceValue(func() int64 {
		free, err := v.store.Free()
		v.failIf(err)
		return free + v.spentSoFar() - v.budget.MinFree
	})}
}

// prior returns the latest look at path, to spare us from reading it again.
func (v *Saver) prior(path string) *Node {
	data, _ := os.ReadFile(v.store.headPath(path)) // it is only a cache
	if nodes, err := decodeTree(data); err == nil && len(nodes) == 1 && nodes[0].Name == path {
		v.heads[path] = nodes[0]
	}
	if root, ok := v.roots[path]; ok {
		return present(&root)
	}
	if head, ok := v.heads[path]; ok {
		return &head
	}
	return nil
}

func (s *Store) headPath(root string) string {
	return s.path(headDir, ID(sha256.Sum256([]byte(root))).String())
}

// Snapshot returns what has been added so far. It has no ID before Commit.
func (v *Saver) Snapshot() *Snapshot {
	roots := make([]Node, 0, len(v.roots))
	for _, path := range slices.Sorted(maps.Keys(v.roots)) {
		roots = append(roots, v.roots[path])
	}
	return &Snapshot{store: v.store, roots: roots}
}

// Omissions returns what is not saved so far, sorted by path.
func (v *Saver) Omissions() []Omission {
	return slices.SortedFunc(maps.Values(v.omissions), func(a, b Omission) int { return strings.Compare(a.Path, b.Path) })
}

func (v *Saver) spentSoFar() int64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.spent
}

// Commit makes the snapshot durable.
func (v *Saver) Commit() (*Snapshot, error) {
	if v.dry {
		return nil, errors.New("a dry run can't be committed")
	}
	snapshot := v.Snapshot()
	snapshot.ID = v.putTree(snapshot.roots)
	if v.newFiles {
		v.failIf(durable.SyncDir(v.store.path(fileDir)))
	}
	if v.err == nil { // before the lists that name them
		v.failIf(v.chunks.publish())
	}
	if v.pack != nil && v.err == nil {
		v.failIf(v.store.objects.publish(v.pack))
		maps.DeleteFunc(v.store.damaged, func(id ID, _ bool) bool { _, ok := v.pack.spans[id]; return ok && v.err == nil })
		v.pack = nil
	}
	if v.err != nil {
		v.Abandon()
		return nil, v.err
	}
	for path, root := range v.roots {
		if root != v.heads[path] && root.worthAHead() {
			v.store.writeHead(root)
		}
	}
	return snapshot, nil
}

// worthAHead reports whether reading a root again would cost more than reading its head.
func (n *Node) worthAHead() bool { return n.IsDir() && n.flags&shallow == 0 || n.Size >= packLimit }

// writeHead ignores failure: with no head, the next checkpoint is only slower.
func (s *Store) writeHead(root Node) {
	file, err := os.CreateTemp(s.path(tempDir), "head-*")
	if err != nil {
		return
	}
	_, err = file.Write(encodeTree([]Node{root}))
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), s.headPath(root.Name)) != nil {
		durable.Discard(file)
	}
}

// Abandon drops what has not been committed. It does nothing after Commit.
func (v *Saver) Abandon() {
	for _, w := range []*packWriter{v.pack, v.chunks.pack} {
		if w != nil {
			durable.Discard(w.file)
		}
	}
	v.pack, v.chunks.pack = nil, nil
}

func (v *Saver) failIf(err error) {
	if err == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err == nil {
		v.err = fmt.Errorf("write to the store: %w", durable.Advise(err, v.store.dir))
	}
}

// putSmall saves the content of a small file, and returns its ID and the bytes that this added.
func (v *Saver) putSmall(data []byte) (ID, int64) {
	o := object{sha256.Sum256(data), deferred, data}
	if v.isStored(o.id) {
		return o.id, 0
	}
	if v.chunks.journal == "" && v.isBulky(o) { // under a recording, a program waits for each file
		scratch := newBuffer()
		defer scratch.release()
		o = o.compress(scratch)
	}
	return o.id, v.add(o)
}

// quickShare is how much new content a snapshot takes before it starts to compress, so that a small one costs no time for that.
const quickShare = 4 << 20

// isBulky counts new content, and reports whether the snapshot has had its quick share.
func (v *Saver) isBulky(o object) bool { return v.taken.Add(int64(len(o.data))) > quickShare }

// isStored reads a small object back: with the data at hand, no copy need be taken on trust.
func (v *Saver) isStored(id ID) bool {
	_, err := v.store.objects.read(id)
	return err == nil
}

// add puts an object in the pack, and returns the bytes that this added.
func (v *Saver) add(o object) int64 {
	var err error
	defer func() { v.failIf(err) }()
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.pack == nil {
		if v.pack, err = v.store.newPack(); err != nil {
			return 0
		}
	}
	had := v.pack.size
	err = v.pack.add(o)
	return v.pack.size - had
}

// putTree never compresses, as each checkpoint reads every listing.
func (v *Saver) putTree(nodes []Node) ID {
	data := encodeTree(nodes)
	id := ID(sha256.Sum256(data))
	if !v.dry && !v.isStored(id) {
		v.add(object{id, plain, data})
	}
	v.store.remember(id, nodes)
	return id
}

// has is Store.has that also knows the pack being written.
func (v *Saver) has(id ID) bool {
	if v.store.has(id) {
		return true
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.pack == nil {
		return false
	}
	_, ok := v.pack.spans[id]
	return ok
}
