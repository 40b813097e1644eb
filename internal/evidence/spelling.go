package evidence

import (
	"os"
	"path/filepath"
	"slices"

	"backstay/internal/effect"
)

// Spelling returns path with its last name as the disk spells it, or false if it is known not to be there.
func (View) Spelling(path string) (_ string, found bool) {
	if !effect.FoldsNames || filepath.Dir(path) == path {
		return path, true
	}
	if !exists(path) {
		return path, false
	}
	return filepath.Join(filepath.Dir(path), storedName(path)), true
}

// respell returns a path that exists as the disk spells it.
func respell(path string) string {
	if !effect.FoldsNames || filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(respell(filepath.Dir(path)), storedName(path))
}

// listedName finds the last name of a path that exists in its folder's listing.
func listedName(path string) string {
	name := filepath.Base(path)
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return name
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)   // what was read is still of use
	if slices.Contains(names, name) { // a volume may tell spellings apart after all
		return name
	}
	folded := effect.Fold(name)
	if i := slices.IndexFunc(names, func(other string) bool { return effect.Fold(other) == folded }); i >= 0 {
		return names[i]
	}
	return name
}
