package main

import (
	"context"
	"sync"
)

// servePages starts a server at each click, as an address works only once, and stops the one before.
// It tells of each attempt with nil, and of its failure with the cause.
func (b backstay) servePages(ctx context.Context, clicks <-chan struct{}, tell func(error)) {
	var servers sync.WaitGroup
	defer servers.Wait()
	stopLast := func() {}
	for {
		select {
		case <-ctx.Done():
			stopLast()
			return
		case <-clicks:
		}
		stopLast()
		serving, stop := context.WithCancel(ctx)
		stopLast = stop
		tell(nil)
		servers.Go(func() {
			if _, err := b.output(serving, "ui"); err != nil && serving.Err() == nil {
				tell(err)
			}
		})
	}
}
