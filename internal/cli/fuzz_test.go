package cli

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"backstay/internal/ledger"
)

func FuzzAnArgumentMeansWhatItSays(f *testing.F) {
	for _, seed := range []string{"2026-02-28", "7d", "C-012", "c-9223372036854775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if since, ok := parseSince(text); ok && since.After(time.Now()) && since.Format(time.DateOnly) != text {
			t.Errorf("a time ago is %v", since)
		}
		if id, ok := ledger.ParseEntryID(text); ok && id.String() != "c-"+strings.TrimLeft(text[2:], "0") {
			t.Errorf("it names %s", id)
		}
	})
}

// The tail of an escape sequence must not pass for a key that marks or deletes.
func FuzzAnEscapeSequenceIsOneKey(f *testing.F) {
	f.Add("1;5", byte('a'))
	f.Fuzz(func(t *testing.T, parameters string, final byte) {
		if strings.ContainsFunc(parameters, func(r rune) bool { return r >= '@' }) || final < '@' || len(parameters) > 100 {
			return
		}
		keys := bufio.NewReader(strings.NewReader("\x1b[" + parameters + string([]byte{final}) + "q"))
		first, _ := readKey(keys)
		if second, err := readKey(keys); !strings.HasPrefix(first, "^") || second != "q" {
			t.Errorf("the keys are %q and %q, %v", first, second, err)
		}
	})
}
