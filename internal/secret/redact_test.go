package secret

import (
	"encoding/base64"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRedact(t *testing.T) {
	const odd = `p@ss w/rd+"é"<?>`
	const pem = "-----BEGIN KEY-----\r\n  MIIEvQIBADAN\r\n}\r\n"
	for _, c := range []struct {
		name, text, want string
		values           []string
	}{
		{"each time", "hunter2, hunter2hunter2!", "***, ******!", []string{"hunter2"}},
		{"overlapping", "<abcdef>", "<***>", []string{"abcd", "cdef"}},
		{"overlapping itself", "<ababab>", "<***>", []string{"abab"}},
		{"one inside another", "<abcde> <abcd>", "<***> <a***d>", []string{"abcde", "bc"}},
		{"only its start", "hunter", "hunter", []string{"hunter2"}},
		{"empty", "text", "text", []string{""}},
		{"trimmed", "<hunter2>", "<***>", []string{" hunter2\n"}},
		{"long lines only", "key: MIIEvQIBADAN }", "key: *** }", []string{pem}},
		{"base64", "aHVudGVyMg== aHVudGVyMg", "*** ***", []string{"hunter2"}},
		{"base64 for URLs", "Pz8_Pj4-Pz8_ Pz8/Pj4+Pz8/", "*** ***", []string{"???>>>???"}},
		{"base64 too short to tell", "YWI=", "YWI=", []string{"ab"}},
		{"hex", "68756e74657232 68756E74657232", "*** ***", []string{"hunter2"}},
		{"query", "?p=p%40ss+w%2Frd%2B%22%C3%A9%22%3C%3F%3E&", "?p=***&", []string{odd}},
		{"URL component", "p%40ss%20w%2Frd%2B%22%C3%A9%22%3C%3F%3E", "***", []string{odd}},
		{"JSON by jq", `"p@ss w/rd+\"é\"<?>"`, `"***"`, []string{odd}},
		{"JSON by Go", `"p@ss w/rd+\"é\"\u003c?\u003e"`, `"***"`, []string{odd}},
		{"JSON by Python", `"p@ss w/rd+\"\u00e9\"<?>"`, `"***"`, []string{odd}},
		{"JSON of many lines", `"a\nb\n"`, `"***"`, []string{"a\nb\n"}},
	} {
		if got := Redact(c.text, c.values); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRedactFindsBase64InALongerText(t *testing.T) {
	const value = "correct horse battery"
	for _, user := range []string{"a:", "ab:", "abc:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + value + "\n"))
		got := Redact(encoded, []string{value})
		if hidden := len(encoded) - len(got) + len(Masked); hidden < len(value)*8/6-1 {
			t.Errorf("after %q, only %d digits are hidden: %s", user, hidden, got)
		}
	}
}

func TestRedactFindsWrappedBase64(t *testing.T) {
	const value = "a value that is so long that the base64 program would print it on two lines"
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	if got := Redact(encoded[:76]+"\n"+encoded[76:]+"\n", []string{value}); got != "***\n***\n" {
		t.Errorf("got %q", got)
	}
}

func TestRedactorHoldsBackOnlyWhatMayMatch(t *testing.T) {
	var out strings.Builder
	r := NewRedactor(&out, []string{"hunter2"})
	for _, step := range []struct{ write, want string }{
		{"Continue? ", "Continue? "},
		{"a hun", "a "},
		{"t", ""},
		{"s, hunt", "hunts, "},
		{"er2", "***"},
	} {
		out.Reset()
		if n, err := io.WriteString(r, step.write); n != len(step.write) || err != nil || out.String() != step.want {
			t.Errorf("writing %q gave %d, %v and passed on %q, want %q", step.write, n, err, &out, step.want)
		}
	}
}

func TestRedactorKeepsLittleOfAnEndlessMatch(t *testing.T) {
	var out strings.Builder
	r := NewRedactor(&out, []string{"aaaa"})
	for range 1000 {
		_, _ = io.WriteString(r, "aaaaaaa")
	}
	if len(r.held) > 4 || len(r.matches) > 1 || out.String() != Masked {
		t.Errorf("holds %d bytes and %d matches, and wrote %q", len(r.held), len(r.matches), &out)
	}
}

func TestRedactorReportsAFailedWrite(t *testing.T) {
	for _, values := range [][]string{nil, {"hunter2"}} {
		reader, writer := io.Pipe()
		reader.CloseWithError(os.ErrClosed)
		if _, err := io.WriteString(NewRedactor(writer, values), "text"); !errors.Is(err, os.ErrClosed) {
			t.Errorf("with %q: got %v", values, err)
		}
	}
}

// redactSlowly says what Redact means: try every spelling at every place.
func redactSlowly(text string, values []string) string {
	var patterns []string
	for _, value := range values {
		patterns = append(patterns, spellings(value)...)
	}
	var b strings.Builder
	covered := 0
	for i := range len(text) {
		end := i
		for _, pattern := range patterns {
			if strings.HasPrefix(text[i:], pattern) {
				end = max(end, i+len(pattern))
			}
		}
		if i >= covered && end > i {
			b.WriteString(Masked)
		} else if i >= covered {
			b.WriteByte(text[i])
		}
		covered = max(covered, end)
	}
	return b.String()
}

func TestChunkingChangesNothing(t *testing.T) {
	// Few letters make for many overlaps. There is no star, as a mask could spell a value that has one.
	letter := rapid.SampledFrom([]byte("aaabbb \n\xff"))
	word := rapid.Map(rapid.SliceOfN(letter, 1, 10), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(word, 0, 4).Draw(t, "values")
		text := strings.Join(rapid.SliceOf(rapid.OneOf(word, rapid.SampledFrom(append(values, "")))).Draw(t, "text"), "")

		var out strings.Builder
		r := NewRedactor(&out, values)
		for rest := text; rest != ""; {
			n := rapid.IntRange(0, len(rest)).Draw(t, "chunk")
			_, _ = io.WriteString(r, rest[:n])
			rest = rest[n:]
		}
		err, got := r.Flush(), out.String()
		if whole, want := Redact(text, values), redactSlowly(text, values); err != nil || got != want || whole != want {
			t.Fatalf("got %q in chunks and %q whole (%v), want %q", got, whole, err, want)
		}
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(got, value) }) {
			t.Fatalf("a value is left in %q", got)
		}
	})
}

func BenchmarkRedactor(b *testing.B) {
	for _, c := range []struct{ name, line, value string }{
		{"log", "level=info msg=\"request served\" path=/api/items status=200\n", "s3cr3t-4f9a1c77e02b"},
		{"near misses", "a", strings.Repeat("a", 1000) + "b"},
	} {
		b.Run(c.name, func(b *testing.B) {
			chunk := []byte(strings.Repeat(c.line, 32<<10/len(c.line)))
			r := NewRedactor(io.Discard, []string{c.value})
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = r.Write(chunk)
			}
		})
	}
}
