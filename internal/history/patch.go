package history

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"backstay/internal/checkpoint"
	"backstay/internal/effect"
	"backstay/internal/secret"
)

// Detail is how much of a change is shown.
type Detail int

// The degrees of detail.
const (
	NamesOnly Detail = iota
	// Masked shows content, but for the secrets in files and in rows.
	Masked
	Revealed
)

// largestShown is the size of file past which only the fact of a change is shown.
const largestShown = 1 << 20

func textOf(store *checkpoint.Store, n *checkpoint.Node) (string, error) {
	if n != nil && n.Size > largestShown {
		return "", errors.New(effect.Size(n.Size) + ", too large to show")
	}
	content, err := store.Content(n)
	if err != nil {
		return "", err
	} else if bytes.IndexByte(content, 0) >= 0 {
		return "", errors.New("binary")
	}
	return string(content), nil
}

// masking returns what to show in place of each line of a file's versions that holds a secret.
func masking(path string, detail Detail, versions ...string) map[string]string {
	shown := map[string]string{}
	if detail == Revealed {
		return shown
	}
	for _, content := range versions {
		masked := secret.MaskLines(path, content, effect.IsCredential(path))
		for i, line := range slices.Collect(strings.Lines(content)) {
			line, mask := strings.TrimSuffix(line, "\n"), strings.TrimSuffix(masked[i], "\n")
			if mask != line && shown[line] != secret.Masked {
				shown[line] = mask
			}
		}
	}
	return shown
}

// patch masks only after it has compared, as masked lines that differ would look the same.
func (h *History) patch(c checkpoint.Change, name string, detail Detail) (_ string, masked bool, err error) {
	var sides [2]string
	for i, n := range []*checkpoint.Node{c.Before, c.After} {
		if sides[i], err = textOf(h.Store, n); err != nil {
			return "", false, err
		}
	}
	lines := strings.Split(udiff.Unified("before/"+name, "after/"+name, sides[0], sides[1]), "\n")
	shown := masking(c.Path, detail, sides[:]...)
	for i, line := range lines {
		if i < 2 || line == "" || strings.IndexByte(" +-", line[0]) < 0 {
			continue
		}
		if mask, ok := shown[line[1:]]; ok {
			lines[i], masked = line[:1]+mask, true
		}
	}
	return strings.Join(lines, "\n"), masked, nil
}
