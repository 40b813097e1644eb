package urlpath

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func FuzzACanonicalPathHasOneReading(f *testing.F) {
	for _, seed := range []string{"/a//b/./c/../d/", "/a%2Fb/%2e%2e/%41", "/%252e/a;b", "/a%2F..%2Fb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, escaped string) {
		canonical, err := Canonical(escaped)
		if err != nil {
			return
		}
		if again, err := Canonical(canonical); err != nil || again != canonical {
			t.Errorf("%q is not settled: %q, %v", canonical, again, err)
		}
		// This is how a server reads it that decodes first, and resolves afterwards.
		decoded, err := url.PathUnescape(canonical)
		if err != nil || path.Clean(decoded) != "/"+strings.Trim(decoded, "/") || strings.ContainsAny(canonical, "?# ") {
			t.Errorf("%q may be read as %q, %v", canonical, path.Clean(decoded), err)
		}
	})
}
