package relay

import (
	"slices"
	"testing"
)

func FuzzAnAnswerArrivesWholeOrNotAtAll(f *testing.F) {
	f.Add("exec", "/bin/sh", "", uint(9))
	f.Fuzz(func(t *testing.T, step, first, second string, cut uint) {
		sent := Answer{Do: Step(step), Args: []string{first, second}}
		data := sent.Encode()
		for _, arrived := range [][]byte{data, data[:cut%uint(len(data))]} {
			if got, ok := DecodeAnswer(arrived); ok && (got.Do != sent.Do || !slices.Equal(got.Args, sent.Args)) {
				t.Errorf("%q became %q", sent, got)
			}
		}
	})
}
