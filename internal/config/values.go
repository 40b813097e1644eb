package config

import (
	"fmt"
	"math"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml/ast"

	"backstay/internal/effect"
)

// Size is a number of bytes.
type Size int64

// ParseSize reads "500MB", "1.5 GiB", "10g" and the like.
func ParseSize(text string) (Size, error) {
	text = strings.Join(strings.Fields(text), "")
	size, err := humanize.ParseBytes(text)
	// A comma is a decimal point to some and a separator to others, and a bare number could be in any unit.
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") || text != "0" && !strings.ContainsFunc(text, unicode.IsLetter) {
		return 0, fmt.Errorf("%q is not a size such as 500MB or 1.5GiB", text)
	}
	return Size(size), nil
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (s *Size) UnmarshalYAML(node ast.Node) error { return scalar(node, s, ParseSize) }

// Duration is a length of time.
type Duration time.Duration

// ParseDuration reads "7d", "2 weeks", "1h30m", "1.5 s" and the like.
func ParseDuration(text string) (Duration, error) {
	bad := fmt.Errorf("%q is not a length of time such as 2s, 12h or 7d", text)
	rest := strings.Join(strings.Fields(text), "")
	var total float64
	for first := true; first || rest != ""; first = false {
		word := strings.TrimLeft(rest, "0123456789.")
		number, err := strconv.ParseFloat(rest[:len(rest)-len(word)], 64)
		rest = strings.TrimLeftFunc(word, unicode.IsLetter)
		unit := timeUnit(word[:len(word)-len(rest)])
		if total += number * float64(unit); err != nil || unit == 0 || total >= math.MaxInt64 {
			return 0, bad
		}
	}
	return Duration(total), nil
}

func timeUnit(word string) time.Duration {
	if word == "M" { // minutes to some, and months to others
		return 0
	}
	switch strings.ToLower(word) {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (d *Duration) UnmarshalYAML(node ast.Node) error { return scalar(node, d, ParseDuration) }

// A Pattern matches the end of a path, or all of it if it starts with a slash.
// Its wildcards are those of path.Match, and don't cross a slash.
type Pattern string

func parsePattern(text string) (Pattern, error) {
	clean := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(text), "/**"), "/")
	clean = strings.TrimPrefix(strings.TrimPrefix(clean, "**/"), "./")
	// Negations and variables are refused, as they would silently match nothing.
	if _, err := path.Match(clean, ""); err != nil || clean == "" || strings.Contains(clean, "**") || clean[0] == '!' || clean[0] == '$' {
		return "", fmt.Errorf("%q is not a pattern such as .env, '*.pem' or ~/work/secrets", text)
	}
	return Pattern(clean), nil
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (p *Pattern) UnmarshalYAML(node ast.Node) error { return scalar(node, p, parsePattern) }

// Matches reports whether file, or a folder above it, fits the pattern.
func (p Pattern) Matches(file string) bool {
	elements := strings.Count(string(p), "/") + 1
	pattern := effect.NameKey(string(p))
	for file = effect.NameKey(filepath.ToSlash(file)); strings.Contains(file, "/"); file = file[:strings.LastIndexByte(file, '/')] {
		start := len(file)
		for n := 0; n < elements && start >= 0; n++ {
			start = strings.LastIndexByte(file[:start], '/')
		}
		if ok, _ := path.Match(pattern, file[start+1:]); ok { // it was checked when it was read
			return true
		}
	}
	return false
}
