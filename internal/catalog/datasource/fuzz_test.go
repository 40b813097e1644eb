package datasource

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzNoCommentOrLineEndingHidesAVariable(f *testing.F) {
	f.Add("it's \"local", "postgres://a:p%40ss@db/shop?x=1#y", uint(1))
	f.Fuzz(func(t *testing.T, comment, value string, ending uint) {
		plain := func(r rune) rune {
			if strings.ContainsRune("\r\n'\\", r) {
				return -1
			}
			return r
		}
		comment, value = strings.Map(plain, comment), strings.Map(plain, value)
		text := strings.Join([]string{"# " + comment, "", "export A='" + value + "'", "B=2 # " + comment, ""}, []string{"\n", "\r\n", "\r"}[ending%3])
		if got := dotenv(text); got["A"] != value || !strings.HasPrefix(got["B"], "2") {
			t.Errorf("%q is read as %q", text, got)
		}
	})
}

func FuzzComposeGivesItsDatabaseWithAnyPassword(f *testing.F) {
	f.Add("p@ss: #/?", uint16(5433))
	f.Fuzz(func(t *testing.T, password string, port uint16) {
		password = strings.Map(func(r rune) rune { return max(r%0x7f, ' ') }, password)
		if password == "" || strings.Contains(password, "$") { // which Compose expands
			return
		}
		text := fmt.Sprintf("services:\n  db:\n    image: postgres:16\n    ports: ['%d:5432']\n    environment:\n      POSTGRES_PASSWORD: %q\n", port, password)
		all := files{"compose.yaml": text}.project().All()
		if len(all) != 1 {
			t.Fatalf("it has %v", all)
		} else if got, _ := all[0].User.Password(); got != password || all[0].Host != fmt.Sprint("127.0.0.1:", port) {
			t.Errorf("it is read as %v", all[0])
		}
	})
}
