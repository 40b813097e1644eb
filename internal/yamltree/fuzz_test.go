package yamltree

import (
	"testing"

	"github.com/goccy/go-yaml/ast"
)

// weigh counts a tree's values, as often as aliases repeat them.
func weigh(t *testing.T, node ast.Node) (values int) {
	switch n := node.(type) {
	case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode:
		t.Fatalf("a %s is left", n.Type())
	case *ast.MappingNode:
		for _, pair := range n.Values {
			values += weigh(t, pair)
		}
	case *ast.MappingValueNode:
		values = weigh(t, n.Value)
	case *ast.SequenceNode:
		for _, item := range n.Values {
			values += weigh(t, item)
		}
	}
	return values + 1
}

func FuzzATreeIsPlainAndBounded(f *testing.F) {
	f.Add("a: &a [x, x]\r\nb: &b {k: *a, l: *a}\nc:\n  - !!str 1\n  - <<: *b\n  - |\n    text\n")
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := Parse(text)
		if tree == nil || err != nil {
			return
		}
		if values := weigh(t, tree); values > 4*len(text)+maxAliased {
			t.Errorf("it has %d values", values)
		}
		var value any
		_ = Unmarshal(text, &value) // which must end
	})
}
