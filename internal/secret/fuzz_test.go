package secret

import (
	"strings"
	"testing"
)

func FuzzNothingAroundASecretShieldsIt(f *testing.F) {
	f.Add(`curl -u a:b -H 'Authorization: Bearer x' https://a:b@example.com; TOKEN="`, "mysql -p'x' --password")
	f.Fuzz(func(t *testing.T, before, after string) {
		const value, token = "c0rrect-h0rse", "ghp_0123456789abcdefghij"
		if strings.Contains(before+after, "h0rse") || strings.Contains(before+after, "abcdefghij") {
			return
		}
		if masked := Mask(before + " " + token + " " + after); strings.Contains(masked, "abcdefghij") {
			t.Errorf("masking left %q", masked)
		}
		if redacted := Redact(before+value+after, []string{value, after}); strings.Contains(redacted, "h0rse") {
			t.Errorf("redacting left %q", redacted)
		}
	})
}
