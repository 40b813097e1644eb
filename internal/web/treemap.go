package web

import "backstay/internal/disk"

// A box is a part of the treemap, in percent of its width and height.
type box struct{ X, Y, W, H float64 }

type tile struct {
	box
	disk.Candidate
}

// Label says where a label would fit: "always", on a "desktop", or nowhere.
func (t tile) Label() string {
	switch {
	case t.H < 17 || t.W < 7:
		return ""
	case t.W < 20:
		return "desktop"
	}
	return "always"
}

// aspect is about the treemap's width over its height, on a desktop.
const aspect = 3

// treemap gives each candidate an area in proportion to its size. They come largest first.
func treemap(candidates []disk.Candidate) []tile {
	var tiles []tile
	for _, c := range candidates {
		if c.Bytes > 0 {
			tiles = append(tiles, tile{Candidate: c})
		}
	}
	divide(tiles, box{W: 100, H: 100})
	return tiles
}

// divide cuts a box across its longer side, with about half of the bytes in each part, which keeps tiles near to square.
func divide(tiles []tile, b box) {
	if len(tiles) < 2 {
		for i := range tiles {
			tiles[i].box = b
		}
		return
	}
	var all int64
	for _, t := range tiles {
		all += t.Bytes
	}
	cut, first := 1, tiles[0].Bytes
	for ; cut < len(tiles)-1 && 2*first+tiles[cut].Bytes <= all; cut++ {
		first += tiles[cut].Bytes
	}
	one, other := b, b
	if share := float64(first) / float64(all); b.W*aspect >= b.H {
		one.W *= share
		other.X, other.W = b.X+one.W, b.W-one.W
	} else {
		one.H *= share
		other.Y, other.H = b.Y+one.H, b.H-one.H
	}
	divide(tiles[:cut], one)
	divide(tiles[cut:], other)
}
