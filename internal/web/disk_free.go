package web

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"backstay/internal/config"
	"backstay/internal/disk"
	"backstay/internal/effect"
	"backstay/internal/userapi"
	"backstay/internal/wire"
)

type freeingView struct {
	disk.Report
	Amount int64
}

func (s *site) planFreeing(r *http.Request) (any, error) {
	amount, err := config.ParseSize(r.FormValue("amount"))
	if err != nil || amount <= 0 {
		return nil, wire.Refuse(wire.Invalid, "say how much to free, such as 500 MB or 20 GB")
	}
	plan, err := s.Own.PlanFreeing(r.Context(), userapi.Freeing{Search: s.Search, Amount: int64(amount)})
	return freeingView{plan, int64(amount)}, err
}

// A batch is the cleanups of one plan, which are made one after another while the page shows how far they are.
type batch struct {
	mu  sync.Mutex
	now batchProgress
}

// batchProgress is zero while no batch is under way.
type batchProgress struct {
	Done, Total int
	Freed       int64
	Path        string
}

func (b *batch) progress() batchProgress {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.now
}

// advance moves from one state to the next, and reports false if another batch has come in between.
func (b *batch) advance(from, to batchProgress) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.now != from {
		return false
	}
	b.now = to
	return true
}

// free starts on the folders that the plan showed. The daemon checks each against its own fingerprint.
func (s *site) free(r *http.Request, _ string) (*notice, error) {
	paths, shown := pathsIn(r.PostForm["pick"]), r.PostForm["fingerprint"]
	if len(paths) != len(shown) {
		return nil, errNotShown
	}
	at := batchProgress{Total: len(paths), Path: paths[0]}
	if !s.batch.advance(batchProgress{}, at) {
		return nil, wire.Refuse(wire.Conflict, "nothing was done: another cleanup is under way")
	}
	go func(ctx context.Context) {
		for i, path := range paths {
			c, err := s.cleanOne(ctx, path, shown[i])
			if err != nil {
				s.late.put(refusal(err))
			}
			next := batchProgress{i + 1, at.Total, at.Freed + c.Bytes, paths[min(i+1, len(paths)-1)]}
			s.batch.advance(at, next)
			at = next
		}
		s.late.put(&notice{Text: fmt.Sprintf("Freed %s in all.", effect.Size(at.Freed))})
		s.batch.advance(at, batchProgress{})
	}(context.WithoutCancel(r.Context()))
	return nil, nil
}

func (s *site) finish(r *http.Request) (*notice, error) {
	report, err := s.Own.Finish(r.Context())
	return &notice{Text: fmt.Sprintf("Freed %s that an interrupted cleanup had left.", effect.Size(report.Freed))}, err
}
