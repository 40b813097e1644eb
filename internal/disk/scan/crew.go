package scan

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A crew walks a tree in parallel. Each worker goes depth first, so that few
// folders are open at once. One with nothing to do takes from the oldest batch,
// which is nearest the root and so tends to keep it busy for longest.
type crew struct {
	mu      sync.Mutex
	changed *sync.Cond
	batches []*batch // those with names that nobody has taken
	working int
}

// A batch is the folders in one folder.
type batch struct {
	names      []string
	visit      func(name string)
	done       func()
	unfinished atomic.Int64
}

// workers is above the number of cores, to keep a cold disk busy.
func workers() int { return 2 * runtime.GOMAXPROCS(0) }

// run returns once start, and all that it shares, is done.
func (c *crew) run(start func()) {
	c.changed, c.working = sync.NewCond(&c.mu), workers()
	var all sync.WaitGroup
	for range c.working - 1 {
		all.Go(c.help)
	}
	start()
	c.help()
	all.Wait()
}

// share visits each of names, with help if there is any, and calls done after the last. It may return before that.
func (c *crew) share(names []string, visit func(name string), done func()) {
	if len(names) == 0 {
		done()
		return
	}
	b := &batch{names: names, visit: visit, done: done}
	b.unfinished.Store(int64(len(names)))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batches = append(c.batches, b)
	c.changed.Broadcast()
	for len(b.names) > 0 {
		c.visitNext(b)
	}
}

// help takes work from the others until nobody has any.
func (c *crew) help() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.working--; c.working > 0 || len(c.batches) > 0; {
		if len(c.batches) == 0 {
			c.changed.Wait()
			continue
		}
		c.working++
		c.visitNext(c.batches[0])
		c.working--
	}
	c.changed.Broadcast()
}

// visitNext is called with the lock held, and lets go of it for the visit.
func (c *crew) visitNext(b *batch) {
	name := b.names[0]
	if b.names = b.names[1:]; len(b.names) == 0 {
		c.batches = slices.DeleteFunc(c.batches, func(other *batch) bool { return other == b })
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	b.visit(name)
	if b.unfinished.Add(-1) == 0 {
		b.done()
	}
}
