package main

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"math"

	"backstay/internal/policy"
)

const iconSize = 64

// Each shows on a light bar and on a dark one.
var (
	grey  = color.RGBA{0x80, 0x80, 0x80, 0xff}
	green = color.RGBA{0x2d, 0xa4, 0x4e, 0xff}
	amber = color.RGBA{0xe0, 0x93, 0x00, 0xff}
	red   = color.RGBA{0xe5, 0x39, 0x35, 0xff}
	blue  = color.RGBA{0x1f, 0x6f, 0xeb, 0xff}
	white = color.RGBA{0xff, 0xff, 0xff, 0xff}
)

// glyphs are three cells wide and five high. Each octal digit is a row.
var glyphs = map[rune]uint16{
	'1': 0o26227, '2': 0o71747, '3': 0o71717, '4': 0o55711, '5': 0o74717, '6': 0o74757,
	'7': 0o71111, '8': 0o75757, '9': 0o75717, '+': 0o02720, '?': 0o71302,
}

// badge returns what goes in the middle of the icon, or 0.
func (s status) badge() rune {
	switch {
	case s.unsure:
		return '?'
	case s.waiting > 9:
		return '+'
	case s.waiting > 0:
		return rune('0' + s.waiting)
	}
	return 0
}

func pressureColour(p policy.Pressure) color.RGBA {
	switch {
	case p >= policy.PressureCritical:
		return red
	case p >= policy.PressureWarn:
		return amber
	}
	return green
}

// colourAt paints a ring that is as full as the disk, around the count of decisions. The origin is the centre.
func (s status) colourAt(x, y float64) color.RGBA {
	const outer, inner, disc, cell = 31, 22, 20, 6
	radius, clockwise := math.Hypot(x, y), 50-50*math.Atan2(x, y)/math.Pi
	column, row := int(math.Floor(x/cell+1.5)), int(math.Floor(y/cell+2.5))
	switch {
	case radius > outer:
	case radius > inner && clockwise < s.percent:
		return pressureColour(s.pressure)
	case radius > inner:
		return grey
	case radius > disc || s.badge() == 0:
	case column >= 0 && column < 3 && row >= 0 && row < 5 && glyphs[s.badge()]>>(14-3*row-column)&1 == 1:
		return white
	case s.unsure:
		return grey
	default:
		return blue
	}
	return color.RGBA{}
}

// icon returns a PNG, which for Windows is wrapped as an ICO.
func (s status) icon(goos string) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, iconSize, iconSize))
	for y := range iconSize {
		for x := range iconSize {
			picture.SetRGBA(x, y, s.colourAt(float64(x)+0.5-iconSize/2, float64(y)+0.5-iconSize/2))
		}
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // a buffer takes any write
	if goos != "windows" {
		return encoded.Bytes()
	}
	// One icon, of one plane of 32 bits, then its length and where it starts.
	header := []byte{0, 0, 1, 0, 1, 0, iconSize, iconSize, 0, 0, 1, 0, 32, 0}
	header = binary.LittleEndian.AppendUint32(header, uint32(encoded.Len()))
	header = binary.LittleEndian.AppendUint32(header, uint32(len(header)+4))
	return append(header, encoded.Bytes()...)
}
