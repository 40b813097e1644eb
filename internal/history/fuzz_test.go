package history

import (
	"reflect"
	"testing"

	"backstay/internal/effect"
	"backstay/internal/ledger"
)

func FuzzAnOrderArrivesWholeOrNotAtAll(f *testing.F) {
	f.Add("rm \xff", "/home/ada/\n", int64(7), uint(100))
	f.Fuzz(func(t *testing.T, command, path string, id int64, cut uint) {
		sent := Order{
			Entry:  ledger.Entry{ID: ledger.EntryID(id), Command: command, Dir: path, Effects: []effect.Effect{{Target: effect.Target{Path: path}}}},
			Places: []string{path}, Unsaved: []string{command}, Pending: []ledger.Saved{{Address: effect.Address{Kind: command, Locator: path}}},
		}
		data := sent.Encode()
		if got, err := DecodeOrder(data); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("%+v became %+v, %v", sent, got, err)
		}
		if got, err := DecodeOrder(data[:cut%uint(len(data))]); err == nil {
			t.Errorf("a part of it was read as %+v", got)
		}
	})
}
