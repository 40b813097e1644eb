package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"backstay/internal/testbed"
)

func refuses[T any](t *testing.T, parse func(string) (T, error), texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got, err := parse(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Size{"0": 0, "500MB": 500e6, "1.5 GiB": 3 << 29, "10g": 10e9, "2\u00a0kB": 2000} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q was read as %d, %v, want %d", text, got, err, want)
		}
	}
	refuses(t, ParseSize, "", "500", "0.5", "1,5GB", "-1GB", "GB", "10%", "10EB", "lots")
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"7d": 168 * time.Hour, "2 Weeks": 336 * time.Hour, "1h 30m": 90 * time.Minute, "1.5 s": 1500 * time.Millisecond} {
		if got, err := ParseDuration(text); got != Duration(want) || err != nil {
			t.Errorf("%q was read as %v, %v, want %v", text, time.Duration(got), err, want)
		}
	}
	refuses(t, ParseDuration, "", "7", "d", "-1d", "1,5h", "1M", "1 month", "1h30", "1.2.3s", "999999w")
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	testbed.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(0, 1e9).Draw(t, "n")
		if got, err := ParseSize(fmt.Sprint(n, " KiB")); got != Size(n<<10) || err != nil {
			t.Errorf("%d KiB was read as %d, %v", n, got, err)
		}
		d := time.Duration(n) * time.Second
		if got, err := ParseDuration(d.String()); time.Duration(got).Round(time.Millisecond) != d || err != nil {
			t.Errorf("%v was read as %v, %v", d, time.Duration(got), err)
		}
	})
}

func TestNoTextIsReadAsANegativeAmount(t *testing.T) {
	testbed.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(-?[0-9]{1,22}(\.[0-9]*)? ?(w|h|m|ms|GB|EiB|e9)){1,3}`).Draw(t, "text")
		size, _ := ParseSize(text)
		if duration, _ := ParseDuration(text); size < 0 || duration < 0 {
			t.Errorf("%q was read as %d bytes, or %v", text, size, time.Duration(duration))
		}
	})
}

func TestPatternMatches(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{".env", "/app/.env", "/app/.envrc"},
		{"*.pem", "/app/tls/a.pem", "/app/a.pem.txt"},
		{"**/secrets/", "/app/secrets/db/key", "/app/no-secrets/key"},
		{"./conf/*.key", "/app/conf/a.key", "/app/conf/old/a.key"},
		{"/app/keys", "/app/keys/a", "/old/app/keys/a"},
	} {
		p, err := parsePattern(c.pattern)
		if err != nil || !p.Matches(c.matches) || p.Matches(c.misses) {
			t.Errorf("%q should match %s and not %s (%v)", c.pattern, c.matches, c.misses, err)
		}
	}
	refuses(t, parsePattern, "", "/", "[", "a/**/b", "!keep.pem", "$HOME/keys")
}

func TestAnyPartOfAPathMatchesIt(t *testing.T) {
	testbed.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.StringMatching(`[a-c][a-c. é]{0,3}`), 1, 6).Draw(t, "names")
		from := rapid.IntRange(0, len(names)-1).Draw(t, "from")
		to := rapid.IntRange(from+1, len(names)).Draw(t, "to")
		path, part := "/"+strings.Join(names, "/"), Pattern(strings.Join(names[from:to], "/"))
		if !part.Matches(path) || (part + "z").Matches(path) {
			t.Errorf("%q should match %s, and with one more letter should not", part, path)
		}
	})
}
