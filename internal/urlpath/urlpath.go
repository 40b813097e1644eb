// Package urlpath gives the path of a URL one spelling, so that the path which is judged is the one that a server acts on.
package urlpath

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Canonical resolves dots and doubled slashes, and escapes each segment in one way.
// It refuses a path that the server might take for another.
func Canonical(escaped string) (string, error) {
	var segments []string
	for raw := range strings.SplitSeq(escaped, "/") {
		segment, err := url.PathUnescape(raw)
		switch {
		case segment == "..":
			segments = segments[:max(len(segments)-1, 0)]
		case err != nil || isAmbiguous(segment):
			return "", fmt.Errorf("%.80q in the path can be read in more than one way", raw)
		case segment != "" && segment != ".":
			segments = append(segments, url.PathEscape(segment))
		}
	}
	if strings.HasSuffix(escaped, "/") { // some servers insist on it
		segments = append(segments, "")
	}
	return "/" + strings.Join(segments, "/"), nil
}

// isAmbiguous finds what some servers decode again, cut at, or take for a separator.
func isAmbiguous(segment string) bool {
	parts := strings.Split(segment, "/")
	return hasEscape(segment) || !utf8.ValidString(segment) ||
		strings.ContainsAny(segment, `\;`) || strings.ContainsFunc(segment, unicode.IsControl) ||
		len(parts) > 1 && slices.ContainsFunc(parts, func(part string) bool { return strings.Trim(part, ".") == "" })
}

// hasEscape looks at each percent sign alone, as a lenient server decodes those that it can.
func hasEscape(text string) bool {
	return slices.ContainsFunc(strings.Split(text, "%")[1:], func(after string) bool {
		_, err := url.PathUnescape("%" + after)
		return err == nil
	})
}
