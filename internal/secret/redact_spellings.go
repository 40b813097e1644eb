package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// shortestPiece keeps a value's lines, and its base64 and hex, from masking ordinary output by chance.
const shortestPiece = 8

// spellings returns the ways in which a program is likely to print value.
func spellings(value string) []string {
	var whole, pieces []string
	for _, v := range slices.Compact([]string{value, strings.TrimSpace(value)}) {
		whole = slices.Concat(whole, []string{v}, inURL(v), inJSON(v))
		pieces = slices.Concat(pieces, inBase64(v), inHex(v))
	}
	for line := range strings.Lines(value) {
		pieces = append(pieces, strings.TrimSpace(line))
	}
	return slices.Concat(atLeast(1, whole), atLeast(shortestPiece, pieces))
}

func atLeast(length int, texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < length })
}

func inURL(value string) []string {
	query := url.QueryEscape(value)
	spaced := strings.ReplaceAll(query, "+", "%20")
	return []string{query, spaced, strings.ReplaceAll(spaced, "%2F", "/"), url.PathEscape(value), url.User(value).String()}
}

// inJSON covers the encoders that escape the least, and those that also escape HTML, slashes or all but ASCII.
func inJSON(value string) []string {
	quote := func(escapeHTML bool) string {
		var b strings.Builder
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(value) // a string always encodes
		return strings.TrimSuffix(b.String()[1:], "\"\n")
	}
	least := quote(false)
	var ascii []byte
	for _, unit := range utf16.Encode([]rune(least)) {
		if unit < utf8.RuneSelf {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return []string{least, quote(true), strings.ReplaceAll(least, "/", `\/`), string(ascii)}
}

// inBase64 covers value alone, and inside a longer text such as user:password. There it
// starts at one of three places in a group, and a digit at either end may be shared with a neighbour.
func inBase64(value string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		alone := encoding.EncodeToString([]byte(value))
		forms = append(forms, alone, strings.TrimRight(alone, "="))
		for before := range 3 {
			digits := encoding.EncodeToString(append(make([]byte, before), value...))
			start, end := (before*8+5)/6, (before+len(value))*8/6
			forms = append(forms, digits[min(start, end):end])
		}
	}
	digits := base64.StdEncoding.EncodeToString([]byte(value))[:len(value)*8/6]
	return slices.Concat(forms, wrapped(digits, 76), wrapped(digits, 64)) // as by base64 and by openssl
}

func inHex(value string) []string {
	digits := hex.EncodeToString([]byte(value))
	return append(wrapped(digits, 60), digits, strings.ToUpper(digits)) // as by xxd -p
}

func wrapped(text string, width int) (lines []string) {
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return lines
}
