package urlpath

import (
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/testbed"
)

func TestCanonicalPath(t *testing.T) {
	for given, want := range map[string]string{
		"": "/", "//": "/", "/a/./b//../c/": "/a/c/", "/../%2e%2E/%61": "/a", "/a%2fb": "/a%2Fb", "/café": "/caf%C3%A9", "/100%25": "/100%25",
		"/a/..%2Fb": "", "/%252e": "", "/%25zz%252e": "", "/a;b": "", "/a%5Cb": "", "/a%0A": "", "/%C0%AE": "", "/%": "",
	} {
		if got, err := Canonical(given); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v, want %q", given, got, err, want)
		}
	}
}

func TestACanonicalPathHasNothingLeftToResolve(t *testing.T) {
	testbed.Seed(t)
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"/", "/", ".", "..", "a", "%2e", "%2F", "%25", "2", "e", "é"}))
	rapid.Check(t, func(t *rapid.T) {
		canonical, err := Canonical("/" + strings.Join(pieces.Draw(t, "pieces"), ""))
		if err != nil {
			return
		}
		decoded := strings.ReplaceAll(canonical, "%2F", "/")
		if again, err := Canonical(canonical); again != canonical || path.Clean(decoded+"/x") != strings.TrimSuffix(decoded, "/")+"/x" {
			t.Fatalf("%q is read again as %q, %v, and by a server as %q", canonical, again, err, path.Clean(decoded))
		}
	})
}
