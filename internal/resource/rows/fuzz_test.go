package rows

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"backstay/internal/effect"
	"backstay/internal/resource/resourcetest"
)

// fuzzedTable saves the lines of a text as rows, with one for each key if there is a key, and returns them by their keys too.
func fuzzedTable(t *testing.T, store resourcetest.Store, text string, key []int) (c Copy, byKey map[string][]string) {
	byKey = map[string][]string{}
	c.Blob, _ = store.Put(t.Context(), func(w io.Writer) error { // it is in memory
		for row := range strings.Lines(strings.ReplaceAll(text, "\r", `\r`)) { // as every kind escapes that
			row = strings.TrimSuffix(row, "\n")
			if k := KeyOf([]byte(row), key); key == nil || byKey[k] == nil {
				c.Rows, byKey[k] = c.Rows+1, append(byKey[k], row)
				_, _ = io.WriteString(w, row+"\n")
			}
		}
		return nil
	})
	return c, byKey
}

func FuzzCopiesCompareAndJoinAsMapsWould(f *testing.F) {
	f.Add("1\tann\n2\tbo\n3\tcy", "3\tcy\n2\tBo\n4\tdee", true)
	f.Add("a\na\nb\n\nc\nc", "a\nb\nb\nd\n", false)
	f.Fuzz(func(t *testing.T, first, second string, keyed bool) {
		store, key := resourcetest.Store{}, map[bool][]int{true: {0}}[keyed]
		before, was := fuzzedTable(t, store, first, key)
		after, is := fuzzedTable(t, store, second, key)
		var want Diff
		all := maps.Clone(was)
		maps.Copy(all, is)
		for k := range all {
			gain := len(is[k]) - len(was[k])
			if want.Added, want.Deleted = want.Added+max(gain, 0), want.Deleted+max(-gain, 0); gain < 0 {
				all[k] = was[k]
			} else if gain == 0 && is[k][0] != was[k][0] {
				want.Changed++
			}
		}
		if got, err := Compare(store, before, after, key); err != nil || got.Describe("row") != want.Describe("row") {
			t.Errorf("it has %s, %v; want %s", got.Describe("row"), err, want.Describe("row"))
		}
		union, err := Union(t.Context(), store, before, after, key)
		if _, got := fuzzedTable(t, store, string(store[union.ID]), key); err != nil || !maps.EqualFunc(got, all, slices.Equal) || union.Rows != strings.Count(string(store[union.ID]), "\n") {
			t.Errorf("the union is %q, %v; want %q", store[union.ID], err, all)
		}
		old := maps.Clone(was)
		for k := range is {
			if len(old[k]) < len(is[k]) {
				old[k] = is[k]
			}
		}
		narrowed, err := Narrow(t.Context(), store, before, after, key, effect.Updates)
		if _, got := fuzzedTable(t, store, string(store[narrowed.ID]), key); err != nil || !maps.EqualFunc(got, old, slices.Equal) {
			t.Errorf("before its updates it has %q, %v; want %q", store[narrowed.ID], err, old)
		}
	})
}
