package secret

import (
	"slices"
	"strings"
)

// IsVariable reports whether an environment variable looks like a secret, by its name or by its value.
func IsVariable(name, value string) bool {
	name = strings.ToUpper(name)
	if value == "" || slices.Contains([]string{"PWD", "OLDPWD", "SSH_AUTH_SOCK", "XAUTHORITY"}, name) || strings.HasPrefix(name, "GIT_AUTHOR_") {
		return false
	}
	for word := range strings.FieldsSeq("SECRET TOKEN PASS PWD KEY CREDENTIAL AUTH COOKIE WEBHOOK") {
		if strings.Contains(name, word) && !strings.Contains(name, "ASKPASS") && !strings.Contains(name, "KEYRING") {
			return true
		}
	}
	return strings.Contains(value, "://") && Mask(value) != value
}

// Scrub removes from text the values of the secret variables in env.
func Scrub(text string, env []string) string {
	const shortest = 4 // anything shorter would mask ordinary output
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); len(value) >= shortest && IsVariable(name, value) {
			text = strings.ReplaceAll(text, value, Masked)
		}
	}
	return text
}
