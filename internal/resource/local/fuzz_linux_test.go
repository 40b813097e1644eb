package local

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func FuzzNoNameHidesAListenerFromLsof(f *testing.F) {
	f.Add("ssh -L type=", "/tmp/a b")
	f.Fuzz(func(t *testing.T, name, other string) {
		escape := strings.NewReplacer("\n", `\n`).Replace // as lsof does
		all := readLsof("p1\nc" + escape(name) + "\nf3\ntunix\nn" + escape(other) + "\np2\ncpostgres\nf4\ntIPv4\nn127.0.0.1:5432\n")
		if len(all) != 2 || all[0].name != escape(name) || all[1].name != "postgres" || all[1].pid != 2 || all[1].bound().String() != "127.0.0.1" {
			t.Errorf("it is read as %+v", all)
		}
	})
}

func FuzzNoAttributeHidesASocketsCgroup(f *testing.F) {
	f.Add([]byte("odd size"), uint64(7), []byte{0, 0, 21})
	f.Fuzz(func(t *testing.T, other []byte, cgroup uint64, junk []byte) {
		attribute := func(kind uint16, value []byte) []byte {
			head := binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, uint16(4+len(value))), kind)
			return slices.Concat(head, value, make([]byte, -len(value)&3))
		}
		message := slices.Concat(make([]byte, diagSize), attribute(8, other[:min(len(other), 1000)]), attribute(21, binary.NativeEndian.AppendUint64(nil, cgroup)))
		if got := readDiag(message).cgroup; got != cgroup {
			t.Errorf("it is read as %d", got)
		}
		readDiag(append(message, junk...)) // which must end
	})
}
