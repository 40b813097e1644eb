package redis

import (
	"encoding/base64"
	"strings"
	"testing"

	"backstay/internal/resource/rows"
)

func FuzzAKeyIsReadBackAsItIsWritten(f *testing.F) {
	f.Add("cart\t\"1\"\r\n\xff", int64(2000), []byte("\x00value"))
	f.Fuzz(func(t *testing.T, name string, expiry int64, value []byte) {
		const now = 1000
		row := spellRow("3", name, expiry, value)
		k, rest := parseKey(row)
		got, err := base64.StdEncoding.DecodeString(rest[1])
		if strings.ContainsAny(row, "\r\n") || k.database != "3" || spellKey(rows.KeyOf([]byte(row), keyFields())) != name || err != nil || string(got) != string(value) {
			t.Errorf("%q is read as %q and %q, %v", row, k, got, err)
		}
		if lives := expiry <= 0 || expiry > now; lives != (len(alive([]string{row}, now)) == 1) {
			t.Errorf("%q is misjudged", row)
		}
	})
}
