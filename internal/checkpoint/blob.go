package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"backstay/internal/resource"
)

// Blobs keeps the content of resources that are not files. It implements [resource.Store]. Only copies may run at the same time.
type Blobs struct {
	saver *Saver

	mu      sync.Mutex
	pending bool
}

// Blobs ends with Commit or Abandon.
func (s *Store) Blobs(budget Budget) *Blobs { return &Blobs{saver: s.NewSaver(budget)} }

// Put implements [resource.Store].
func (b *Blobs) Put(ctx context.Context, write func(io.Writer) error) (resource.Blob, error) {
	r, w := io.Pipe()
	walk := b.saver.newWalk(ctx, Effort{MaxFile: math.MaxInt64})
	written := make(chan error, 1)
	go func() {
		err := write(w)
		_ = w.CloseWithError(err) // it never fails
		written <- err
	}()
	var n Node
	gap := readBlob(ctx, &walk, r, &n)
	_ = r.Close() // which stops the writer, and never fails
	err := <-written
	switch b.pending = true; {
	case b.saver.err != nil:
		err = b.saver.err
	case gap == NoRoom:
		err = errors.New("the store has no room; `backstay gc` shows what takes it")
	case err == nil && gap != Saved:
		err = errors.Join(notSaved(gap), ctx.Err())
	}
	return resource.Blob{ID: n.id.String(), Size: n.Size}, err
}

func readBlob(ctx context.Context, w *walk, content io.Reader, n *Node) Gap {
	room, in := &claim{walk: w}, newBuffer()
	defer in.release()
	size, err := io.ReadFull(content, in[:])
	switch {
	case err == nil:
		return w.putChunked(ctx, io.MultiReader(bytes.NewReader(in[:]), content), n, room.pay)
	case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return Unreadable
	case size == 0:
		return Saved
	}
	id, added := w.putSmall(in[:size])
	if n.id, n.Size = id, int64(size); !room.pay(added) {
		return NoRoom
	}
	return Saved
}

// Copy implements [resource.Store].
func (b *Blobs) Copy(w io.Writer, blob resource.Blob) error {
	if err := b.Commit(); err != nil {
		return err
	}
	return b.saver.store.copyContent(w, b.saver.store.nodeOfBlob(blob))
}

// Commit makes all that has been put durable.
func (b *Blobs) Commit() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending {
		_, err = b.saver.Commit()
		b.pending = err != nil
	}
	return err
}

// Abandon drops what has not been committed.
func (b *Blobs) Abandon() { b.saver.Abandon() }

func (s *Store) nodeOfBlob(b resource.Blob) *Node {
	id, _ := ParseID(b.ID) // then it names nothing that is stored
	return &Node{id: cmp.Or(s.meantBy(b.ID), id), Size: b.Size}
}

// HoldsAll reports whether none of a record's content is missing or known to be damaged.
func (s *Store) HoldsAll(r resource.Record) bool {
	for _, b := range r.Blobs {
		if !s.Holds(s.nodeOfBlob(b)) {
			return false
		}
	}
	return true
}

// KeepRecord marks a record's content.
func (c *Collector) KeepRecord(r resource.Record) {
	for _, b := range r.Blobs {
		c.live[c.store.nodeOfBlob(b).id] = true
	}
}
