package disk

import "testing"

func FuzzATargetAsksForNoMoreThanItSays(f *testing.F) {
	for _, seed := range []string{"20 %", "50GB", "NaN%", "1e-400%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		full := Space{Total: 1 << 40}
		if short := target.Shortfall(full); (err == nil) == (target == Target{}) || short < 0 || short > max(full.Total, target.bytes) {
			t.Errorf("%+v, %v lacks %d bytes", target, err, short)
		}
	})
}
