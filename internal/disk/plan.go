package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/regenerable"
)

// An ActionID names a registered action. It is all that anything outside can say about how a resource is cleaned.
type ActionID string

// A plan is one step, so that its bytes can't be miscounted by a second that
// fails. Only planFor makes one, from evidence; none can be read from input.
type plan interface {
	id() ActionID
	// carryOut returns the bytes that it freed, even if it fails.
	carryOut(context.Context, site) (int64, error)
}

// A site is where a plan is carried out.
type site struct {
	// anchor is nil for a resource that is no folder of ours.
	anchor *anchor
	// handle is the cleanup's, in the ledger.
	handle  string
	inspect func(ctx context.Context, path string) (effect.Resource, error)
	// note adds to the record how it was done.
	note func(detail string)
}

// planFor prefers a tool's own command. That is not trusted with an ASK, which may hold a mount, or what the tool doesn't expect.
func planFor(r effect.Resource, d policy.Decision) (plan, error) {
	kind := regenerable.Find(r.Kind)
	switch {
	case kind != nil && kind.Clean != nil && kind.Clean.Action != "":
		return runTool{Cleaner: kind.Clean, path: r.Path, bytes: r.Bytes}, nil
	case kind == nil || isLocator(r.Path):
		return nil, fmt.Errorf("no action is registered for %s", r.Path)
	}
	deletion := deletePath{markers: kind.Markers, lastWritten: r.LastUsed}
	if kind.Clean != nil && d.Route() == policy.Run {
		if t, ok := findTool(kind.Clean, r.RebuildIn); ok {
			return emptyByTool{deletePath: deletion, tool: t, bytes: r.Bytes}, nil
		}
	}
	return deletion, nil
}

func isLocator(path string) bool {
	return path == effect.DockerBuildCache || path == effect.DockerImages
}

type deletePath struct {
	markers     []string
	lastWritten time.Time
}

func (deletePath) id() ActionID { return "delete-path" }

func (p deletePath) carryOut(_ context.Context, s site) (int64, error) {
	return p.remove(s, func() {})
}

// remove first makes the folder unrecognisable, so that a kill leaves nothing that a tool would take for its finished work. Only then does it call whenAside.
func (p deletePath) remove(s site, whenAside func()) (int64, error) {
	switch err := s.anchor.rename(asideName(s.handle)); {
	case isFull(err), errors.Is(err, syscall.EXDEV): // overlayfs can't rename a folder of a lower layer
		return s.anchor.erase(p.markers, p.lastWritten)
	case err != nil:
		return 0, err
	}
	whenAside()
	return s.anchor.erase(nil, p.lastWritten)
}

// emptyByTool is a deletion in which the tool goes first. Whatever it leaves, as when it can't start on a full disk, is deleted as usual.
type emptyByTool struct {
	deletePath
	tool  tool
	bytes int64
}

func (p emptyByTool) carryOut(ctx context.Context, s site) (int64, error) {
	var byTool int64
	erased, err := p.remove(s, func() {
		if err := p.tool.empty(ctx, s.anchor, p.lastWritten); err != nil {
			s.note(fmt.Sprintf("deleted without %s: %v", p.tool.Argv[0], err))
		} else {
			s.note("emptied by " + p.tool.Argv[0])
		}
		byTool = max(p.bytes-s.anchor.size(), 0)
	})
	if err == nil {
		return p.bytes, nil // all that was measured is gone, and the folders that were made meanwhile don't count
	}
	return byTool + erased, err
}

// runTool leaves it all to the tool.
type runTool struct {
	*regenerable.Cleaner
	path  string
	bytes int64
}

func (p runTool) id() ActionID { return ActionID(p.Action) }

func (p runTool) carryOut(ctx context.Context, s site) (int64, error) {
	if err := runQuietly(ctx, p.Argv, append(os.Environ(), filled(p.Env, p.path, "")...)); err != nil {
		return 0, err
	}
	// A tool may keep some of its cache, so what it freed is measured.
	left, err := s.inspect(ctx, p.path)
	if err != nil && !os.IsNotExist(err) {
		return 0, fmt.Errorf("%s ran, but what it freed can't be measured: %w", p.Argv[0], err)
	}
	return max(p.bytes-left.Bytes, 0), nil
}
