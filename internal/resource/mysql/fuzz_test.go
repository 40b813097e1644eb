package mysql

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzAValueStaysOneFieldAndOneLiteral(f *testing.F) {
	f.Add([]byte("tab\t, line\r\n, \x00, ' and \\"))
	f.Add([]byte(null))
	unescape := strings.NewReplacer(`\\`, `\`, `\'`, "'", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\0`, "\x00") // as the server does
	f.Fuzz(func(t *testing.T, value []byte) {
		field := appendField(nil, value)
		inside, isString := strings.CutPrefix(string(appendLiteral(nil, "'", field)), "'")
		bare := strings.NewReplacer(`\\`, "", `\'`, "").Replace(inside)
		if !isString || bytes.ContainsAny(field, "\t\r\n") || strings.Index(bare, "'") != len(bare)-1 || unescape.Replace(inside) != string(value)+"'" {
			t.Errorf("it is spelt %q", field)
		}
	})
}

func FuzzALocatorNamesTheSameDatabase(f *testing.F) {
	f.Add("mysql://ann:hunter2@[::1]:3307/my%20shop?socket=/run/my.sock&options=/a%26b")
	f.Add("::1")
	f.Fuzz(func(t *testing.T, given string) {
		a := parseLocator(given)
		again := parseLocator(a.locator())
		if a.host == "" { // a socket has no port
			again.port = a.port
		}
		if a.mayBeLocal() && again != a {
			t.Errorf("%q became %q", a, again)
		}
	})
}

func FuzzADefinitionLosesOnlyItsForeignKeys(f *testing.F) {
	f.Add("orders", "total", "it's `a note,\n)")
	f.Add("orders", "total,\n)'", "")
	f.Fuzz(func(t *testing.T, table, name, comment string) {
		const key = "  CONSTRAINT `k` FOREIGN KEY (`id`) REFERENCES `p` (`id`)"
		columns := " (\n  `id` int,\n  " + identifier(name) + " int COMMENT " + literal(comment)
		o := &object{Name: table, SQL: []byte("CREATE TABLE " + identifier(table) + columns + ",\n" + key + "\n) ENGINE=InnoDB")}
		if rest, keys := (&session{isMariaDB: true}).splitDefinition(o); rest != columns+"\n) ENGINE=InnoDB" || len(keys) != 1 || keys[0] != key {
			t.Errorf("it is split into %q and %q", rest, keys)
		}
	})
}
