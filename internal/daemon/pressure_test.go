package daemon

import (
	"slices"
	"testing"
)

func TestADiskThatHoversIsAnnouncedOnce(t *testing.T) {
	var g gauge
	var announced []float64
	for _, percent := range []float64{50, 75, 74, 75.1, 80, 98, 96, 97, 60, 76} {
		if g.rises(percent) {
			announced = append(announced, percent)
		}
	}
	if want := []float64{75, 98, 76}; !slices.Equal(announced, want) {
		t.Errorf("announced %v, want %v", announced, want)
	}
}
