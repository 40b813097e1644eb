package disk

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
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
}

// tools is the closed set of programs that a plan may run.
var tools = []tool{
	{"brew-cleanup", "brew", "HOMEBREW_CACHE"},
	{"docker-builder-prune", "docker", ""},
}

type tool struct {
	action  ActionID
	program string
	// variable, if it has one, points it at the very cache that was judged.
	variable string
}

func planFor(r effect.Resource) (plan, error) {
	kind := regenerable.Find(r.Kind)
	switch {
	case kind == nil:
	case len(kind.Clean) > 0:
		if i := slices.IndexFunc(tools, func(t tool) bool { return t.program == kind.Clean[0] }); i >= 0 {
			return runTool{tool: tools[i], args: kind.Clean[1:], path: r.Path, bytes: r.Bytes}, nil
		}
	case !isLocator(r.Path):
		return deletePath{markers: kind.Markers, lastWritten: r.LastUsed}, nil
	}
	return nil, fmt.Errorf("no action is registered for %s", r.Path)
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
	return s.anchor.remove(asideName(s.handle), p.markers, p.lastWritten)
}

type runTool struct {
	tool  tool
	args  []string
	path  string
	bytes int64
}

func (p runTool) id() ActionID { return p.tool.action }

func (p runTool) carryOut(ctx context.Context, s site) (int64, error) {
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.tool.program, p.args...)
	cmd.WaitDelay = time.Second
	if p.tool.variable != "" {
		cmd.Env = append(os.Environ(), p.tool.variable+"="+p.path)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		said := strings.TrimSpace(string(out))
		return 0, fmt.Errorf("%s: %w: %.200s", strings.Join(cmd.Args, " "), err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	// A tool may keep some of its cache, so what it freed is measured.
	left, err := s.inspect(ctx, p.path)
	if err != nil && !os.IsNotExist(err) {
		return 0, fmt.Errorf("%s ran, but what it freed can't be measured: %w", p.tool.program, err)
	}
	return max(p.bytes-left.Bytes, 0), nil
}
