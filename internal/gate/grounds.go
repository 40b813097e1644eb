package gate

import (
	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/text"
)

// Grounds returns reasons as the lines that a person reads. They are safe to show.
func Grounds(reasons []policy.Reason) (lines []string) {
	const shown = 5
	for _, r := range reasons[:min(len(reasons), shown)] {
		lines = append(lines, text.Visible(r.Message))
		if r.Detail != "" {
			lines = append(lines, "  "+text.Visible(r.Detail))
		}
	}
	if more := len(reasons) - shown; more > 0 {
		lines = append(lines, "and "+effect.Count(more, "more reason"))
	}
	return lines
}
