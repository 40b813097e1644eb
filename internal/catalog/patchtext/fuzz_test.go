package patchtext

import (
	"strings"
	"testing"
)

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) + "\n"
}

func FuzzAPatchSaysWhatItDoes(f *testing.F) {
	f.Add("*** Update File: a\n*** Move to: b\n@@ x\n x\n-y\n+z\n\n*** Add File: c\n+d", "x\ny")
	f.Fuzz(func(t *testing.T, first, second string) {
		files, err := Parse(first + "\n*** Delete File: last\n")
		if err != nil || files[len(files)-1].Op != Delete || files[len(files)-1].Path != "last" {
			t.Fatalf("the last file is hidden: %v, %v", files, err)
		}
		for _, file := range files {
			if text, sure := file.Apply(second); !sure && text != "" {
				t.Errorf("%v guesses at %q", file, text)
			}
		}
		files, err = Parse("*** Update File: a\n@@\n" + prefixed("-", first) + prefixed("+", second))
		if err != nil || len(files) != 1 {
			t.Fatalf("content was taken for a header: %v, %v", files, err)
		}
		if text, sure := files[0].Apply(first + "\n"); !sure || text != second+"\n" {
			t.Errorf("replacing the whole text gave %q, %v", text, sure)
		}
	})
}
