package secret

import (
	"strings"
	"testing"
)

func FuzzNoLineUnmasksAnEnvFilesValue(f *testing.F) {
	const value = "opensesame"
	f.Add("KEY=\"-----BEGIN PRIVATE KEY-----\nA='", "\r\n# note")
	f.Fuzz(func(t *testing.T, before, after string) {
		content := before + "\nPASSWORD=" + value + after
		masked := MaskLines(".env", content, true)
		if strings.Count(content, value) == 1 && strings.Contains(strings.Join(masked, ""), value) || len(masked) != strings.Count(strings.TrimSuffix(content, "\n"), "\n")+1 {
			t.Errorf("it is shown as %q", masked)
		}
	})
}
