package catalog

import (
	"cmp"

	"backstay/internal/catalog/patchtext"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

// appliesAgentPatch is the apply_patch that agents offer in their shell.
func appliesAgentPatch(c *shell.Command) {
	patch := cmp.Or(c.Arg(1), c.Stdin())
	files, err := patchtext.Parse(patch)
	if err != nil || !shell.Known(patch) {
		c.Opaque()
	}
	for _, f := range files {
		if f.Op == patchtext.Delete || f.MoveTo != "" {
			c.Do(effect.Delete, f.Path)
		}
		if f.Op != patchtext.Delete {
			c.Write(cmp.Or(f.MoveTo, f.Path), func() string {
				if text, _ := f.Apply(""); f.Op == patchtext.Add {
					return text
				}
				return c.Derived("")
			})
		}
	}
}
