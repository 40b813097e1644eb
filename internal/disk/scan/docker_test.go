//go:build unix

package scan

import (
	"os"
	"slices"
	"testing"

	"backstay/internal/effect"
)

// withDocker puts a stand-in for docker on the PATH, which prints the home's files context and system.
func withDocker(t *testing.T) home {
	h := newHome(t)
	h.sh(`mkdir bin .docker; printf '#!/bin/sh\ncat "%s/$1"\n' "$HOME" >bin/docker; chmod +x bin/docker
echo unix:///nowhere >context
cat >system <<END
{"Active":"2","Reclaimable":"11.63MB (70%)","Size":"16.43MB","TotalCount":"5","Type":"Images"}
{"Active":"1","Reclaimable":"36B (100%)","Size":"36B","TotalCount":"2","Type":"Local Volumes"}
{"Active":"0","Reclaimable":"1.5GB","Size":"1.5GB","TotalCount":"245","Type":"Build Cache"}
END`)
	t.Setenv("PATH", h.Home+"/bin:"+os.Getenv("PATH"))
	return h
}

func TestDocker(t *testing.T) {
	h := withDocker(t)
	if got := h.find("."); !slices.Equal(got, []string{effect.DockerBuildCache, effect.DockerImages, "site/node_modules"}) {
		t.Errorf("found %q", got)
	}
	cache, images := h.inspect(effect.DockerBuildCache), h.inspect(effect.DockerImages)
	if cache.Bytes != 1.5e9 || !cache.Regenerable || signs(cache) != "" || images.Bytes != 11.63e6 || images.Regenerable || signs(images) != "Tools" {
		t.Errorf("cache %+v\nimages %+v", cache, images)
	}
	h.sh(`echo '{"Type":"Build Cache","Reclaimable":"plenty"}' >system`)
	if odd := h.inspect(effect.DockerBuildCache); signs(odd) != "docker:failed" || odd.Fingerprint == cache.Fingerprint {
		t.Errorf("got %+v", odd)
	}
}

func TestDockerIsLeftOut(t *testing.T) {
	for script, root := range map[string]string{"true": "site", "rmdir .docker": ".", "rm system": ".", "echo ssh://builder >context": "."} {
		h := withDocker(t)
		h.sh(script)
		if got := h.find(root); !slices.Equal(got, []string{"site/node_modules"}) {
			t.Errorf("after %q, found %q in %s", script, got, root)
		}
	}
}
