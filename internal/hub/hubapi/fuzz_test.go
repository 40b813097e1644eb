package hubapi

import (
	"testing"
	"time"
)

func FuzzARecordThatIsTakenCanBePassedOn(f *testing.F) {
	f.Add([]byte(`{"hold":{"handle":"h-7f3kq2","state":"pending","fingerprint":"f","command":"rm","expires":"2001-01-01T00:00:00Z","notes":[{"text":"a"}]}}`))
	f.Add([]byte(`{"hold":{"handle":"gr-7f3kq2","state":"armed","fingerprint":"f","grant":{}}}`))
	f.Add([]byte(`{"provisional":{"handle":"p-7f3kq2","state":"armed","fingerprint":"f"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := ParseRecord(text)
		if err != nil {
			return
		}
		r.Age(time.Now())
		encoded, err := r.Encode(4 << 10)
		if err != nil {
			t.Fatal(err)
		}
		again, err := ParseRecord(encoded)
		if err != nil {
			t.Fatalf("%s: %v", encoded, err)
		}
		if a, b := r.Summary(), again.Summary(); a.Kind != b.Kind || a.Handle != b.Handle || a.State != b.State || a.Fingerprint != b.Fingerprint {
			t.Errorf("%+v became %+v", a, b)
		}
		if r.Abandon("gone"); r.IsOpen() {
			t.Error("it can't be closed")
		}
	})
}
