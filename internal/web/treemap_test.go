package web

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"backstay/internal/disk"
	"backstay/internal/testbed"
)

func TestTilesCoverTheMapInProportionAndApart(t *testing.T) {
	testbed.Seed(t)
	const slack = 1e-6
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.Int64Range(0, 1e12), 0, 40).Draw(t, "sizes")
		slices.Sort(sizes)
		var all float64
		candidates := make([]disk.Candidate, len(sizes))
		for i, size := range sizes {
			candidates[len(sizes)-1-i].Bytes = size
			all += float64(size)
		}
		tiles := treemap(candidates)
		for i, a := range tiles {
			if math.Abs(a.W*a.H-1e4*float64(a.Bytes)/all) > slack || min(a.X, a.Y) < 0 || max(a.X+a.W, a.Y+a.H) > 100+slack {
				t.Fatalf("%d of %v bytes got %+v", a.Bytes, all, a.box)
			}
			for _, b := range tiles[:i] {
				if min(a.X+a.W, b.X+b.W)-max(a.X, b.X) > slack && min(a.Y+a.H, b.Y+b.H)-max(a.Y, b.Y) > slack {
					t.Fatalf("%+v overlaps %+v", a.box, b.box)
				}
			}
		}
	})
}
