package disk

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"backstay/internal/config"
	"backstay/internal/effect"
	"backstay/internal/policy"
)

// Space is how full one disk is. As in df, what is kept for root is left out of the total.
type Space struct {
	// Dir is a folder on the disk.
	Dir      string          `json:"dir"`
	Total    int64           `json:"total_bytes"`
	Free     int64           `json:"free_bytes"`
	Percent  float64         `json:"used_percent"`
	Pressure policy.Pressure `json:"pressure"`

	volume string
}

// Measure returns the space of each disk that holds one of dirs.
func Measure(dirs ...string) (disks []Space, err error) {
	for _, dir := range dirs {
		s, err := spaceAt(dir)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(disks, func(other Space) bool { return other.volume == s.volume }) {
			disks = append(disks, s)
		}
	}
	return disks, nil
}

func spaceAt(dir string) (Space, error) {
	s, err := statDisk(dir)
	if err != nil {
		return s, fmt.Errorf("measure the disk of %s: %w", dir, err)
	}
	s.Dir, s.Percent = dir, math.Floor(1000*float64(s.Total-s.Free)/float64(max(s.Total, 1)))/10
	s.Pressure = policy.PressureAt(s.Percent)
	return s, nil
}

// spaceAround takes what Docker keeps to be on the home folder's disk.
func (c *Cleaner) spaceAround(r effect.Resource) (Space, error) {
	if !filepath.IsAbs(r.Path) {
		return spaceAt(c.options.Scan.Home)
	}
	return spaceAt(filepath.Dir(r.Path))
}

func (s Space) String() string {
	return fmt.Sprintf("%s free of %s (%.0f%% used)", effect.Size(s.Free), effect.Size(s.Total), math.Floor(s.Percent))
}

// A Target is the free space to reach: a share of the disk, or a size.
type Target struct {
	percent float64
	bytes   int64
}

// ParseTarget reads "20%" or "50GB".
func ParseTarget(text string) (Target, error) {
	if number, ok := strings.CutSuffix(strings.TrimSpace(text), "%"); ok {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && percent > 0 && percent <= 100 {
			return Target{percent: percent}, nil
		}
	} else if size, err := config.ParseSize(text); err == nil && size > 0 {
		return Target{bytes: int64(size)}, nil
	}
	return Target{}, errors.New("give the free space to reach, such as 20% or 50GB")
}

// Shortfall returns how many more bytes a disk needs free.
func (t Target) Shortfall(s Space) int64 {
	return max(max(t.bytes, int64(t.percent/100*float64(s.Total)))-s.Free, 0)
}

// Fullest returns the disk of which the greatest share is used.
func Fullest(disks []Space) (fullest Space) {
	for _, s := range disks {
		if s.Percent >= fullest.Percent {
			fullest = s
		}
	}
	return fullest
}
