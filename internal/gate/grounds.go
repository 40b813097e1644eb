package gate

import (
	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/text"
)

// Grounds returns a decision's reasons as the lines that a person reads. They are safe to show.
func Grounds(d policy.Decision) (lines []string) {
	const shown = 5
	reasons := d.Reasons()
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
