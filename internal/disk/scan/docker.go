package scan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/regenerable"
)

// dockerRows are the rows of `docker system df` that are resources. Containers and volumes hold people's data.
var dockerRows = []struct{ row, kind, locator string }{
	{"Build Cache", "docker-build-cache", effect.DockerBuildCache},
	{"Images", "docker-images", effect.DockerImages},
}

// reachesDocker reports whether a scan takes in the whole home of someone who uses Docker.
// The scan of one project must not lead to emptying what all projects share.
func reachesDocker(roots []string, options Options) bool {
	home := evidence.Canonical(options.Home)
	_, err := os.Stat(cmp.Or(options.env("DOCKER_CONFIG"), filepath.Join(home, ".docker")))
	return (err == nil || options.env("DOCKER_HOST") != "") && slices.ContainsFunc(roots, func(root string) bool { return effect.Inside(home, root) })
}

func inspectDocker(ctx context.Context, locator string) (effect.Resource, error) {
	resources, err := askDocker(ctx)
	if i := slices.IndexFunc(resources, func(r effect.Resource) bool { return r.Path == locator }); i >= 0 {
		return resources[i], nil
	}
	return effect.Resource{Path: locator, Collected: time.Now()}, err
}

// askDocker returns what an engine on this machine keeps. One elsewhere takes none of our disk.
func askDocker(ctx context.Context) (resources []effect.Resource, err error) {
	engine, err := docker(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	if err != nil {
		return nil, err
	}
	if scheme, _, ok := strings.Cut(engine, "://"); ok && scheme != "unix" && scheme != "npipe" {
		return nil, fmt.Errorf("docker's engine is not on this machine, but reached by %s", scheme)
	}
	asked := time.Now()
	out, err := docker(ctx, "system", "df", "--format", "{{json .}}")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		row := gjson.Parse(line)
		for _, known := range dockerRows {
			if row.Get("Type").Str != known.row || row.Get("TotalCount").String() == "0" {
				continue
			}
			// The summary has no times, so nothing here counts as old.
			f := finding{Resource: effect.Resource{
				Kind: known.kind, Path: known.locator, Rebuild: regenerable.Find(known.kind).Rebuild,
				Collected: asked, LastUsed: asked, Fingerprint: fingerprint(known.kind, engine, strings.TrimSpace(line)),
			}}
			f.readDockerRow(row)
			resources = append(resources, f.Resource)
		}
	}
	return resources, nil
}

func (f *finding) readDockerRow(row gjson.Result) {
	size, _, _ := strings.Cut(row.Get("Reclaimable").String(), "(") // as in "1.2GB (70%)"
	bytes, err := humanize.ParseBytes(strings.TrimSpace(size))
	active := row.Get("Active").Int()
	if err != nil || bytes > math.MaxInt64 || active < 0 || row.Get("Active").String() != strconv.FormatInt(active, 10) {
		f.report("docker", effect.Failed, "docker system df printed "+row.Raw)
		return
	}
	f.report("docker", effect.Observed, "")
	f.Bytes, f.Files = int64(bytes), row.Get("TotalCount").Int()
	if active > 0 {
		f.Use.Tools = []string{fmt.Sprintf("docker (%d in use)", active)}
	}
	if f.Regenerable = f.Path == effect.DockerBuildCache; !f.Regenerable {
		f.Lacks = "an image may exist nowhere else"
	}
}

func docker(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("docker %s %s: %w", args[0], args[1], err)
	}
	return strings.TrimSpace(string(out)), nil
}
