// Package yamltree parses YAML at a cost that no file can blow up.
package yamltree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// No file that a person writes comes near these. They bound what a hostile one costs.
const (
	maxNesting = 16
	maxIndent  = 64
	maxKey     = 128
	// maxAliased is how many bytes a file's aliases may stand for, counting a few for each value.
	maxAliased = 1 << 20
	// maxMarks is how many of the marks that can start or end a value a file may have.
	maxMarks = 100_000
)

// Mistake returns an error that has the line of a node.
func Mistake(at ast.Node, format string, args ...any) error {
	return &yaml.SyntaxError{Message: fmt.Sprintf(format, args...), Token: at.GetToken()}
}

// Unmarshal is yaml.Unmarshal within the bounds of [Parse].
func Unmarshal(text string, into any) error {
	tree, err := Parse(text)
	if tree == nil || err != nil {
		return err
	}
	return yaml.NodeToValue(tree, into)
}

// Parse returns a tree with no anchors, aliases or tags, or nil if text holds nothing.
func Parse(text string) (ast.Node, error) {
	if marks(text) > maxMarks {
		return nil, fmt.Errorf("it has over %d lines, keys and items in all; make it smaller", maxMarks)
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n")) // it would count a comment's CRLF as two lines
	if err := checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.NullType || doc.Body.Type() == ast.DirectiveType
	})
	switch len(docs) {
	case 0:
		return nil, nil
	case 1:
		return (&aliases{anchors: map[string]anchor{}}).resolve(docs[0].Body)
	}
	return nil, Mistake(docs[1].Body, "what follows --- is a second document, and would be ignored")
}

func marks(text string) (count int) {
	for _, mark := range []string{"\n", ",", ": ", "- ", "[", "]", "{", "}"} {
		count += strings.Count(text, mark)
	}
	return count
}

// checkShape comes before the parser, which keeps with each node a copy of all the keys above it.
func checkShape(tokens token.Tokens) error {
	depth := 0
	for _, t := range tokens {
		problem := ""
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth = max(depth-1, 0)
		case token.MappingKeyType:
			problem = "a ? can't start a key; put it in quotes"
		case token.MappingValueType:
			if t.Prev != nil && len(t.Prev.Value) > maxKey {
				problem = "this key is too long"
			}
		}
		opensBlock := t.Type == token.SequenceEntryType || depth == 0 && t.NextType() == token.MappingValueType
		if depth > maxNesting || opensBlock && t.Position.Column > maxIndent {
			problem = "this is nested too deeply"
		}
		if problem != "" {
			return &yaml.SyntaxError{Message: problem, Token: t}
		}
	}
	return nil
}

// aliases replaces each alias with the node that it names, and keeps count of how large that makes the tree.
type aliases struct {
	anchors       map[string]anchor
	size, aliased int
}

type anchor struct {
	node ast.Node
	size int
}

func (a *aliases) resolve(node ast.Node) (_ ast.Node, err error) {
	a.size += 4 + len(node.GetToken().Value)
	switch n := node.(type) {
	case *ast.AnchorNode:
		before := a.size
		node, err = a.resolve(n.Value)
		a.anchors[n.Name.GetToken().Value] = anchor{node, a.size - before}
	case *ast.AliasNode:
		named, ok := a.anchors[n.Value.GetToken().Value]
		if !ok {
			return nil, Mistake(n, "%s names no anchor; if the * is a wildcard, put the value in quotes", n)
		}
		if a.size, a.aliased = a.size+named.size, a.aliased+named.size; a.aliased > maxAliased {
			return nil, Mistake(n, "the aliases stand for too much")
		}
		return named.node, nil
	case *ast.TagNode:
		if !slices.Contains([]string{"!!str", "!!int", "!!bool", "!!seq", "!!map"}, n.Start.Value) {
			return nil, Mistake(n, "%s would be read as a tag; put the value in quotes", n.Start.Value)
		}
		return a.resolve(n.Value)
	case *ast.LiteralNode:
		return a.resolve(n.Value)
	case *ast.MappingNode:
		for i := 0; i < len(n.Values) && err == nil; i++ {
			_, err = a.resolve(n.Values[i])
		}
	case *ast.MappingValueNode:
		a.size += len(n.Key.GetToken().Value)
		n.Value, err = a.resolve(n.Value)
	case *ast.SequenceNode:
		for i := 0; i < len(n.Values) && err == nil; i++ {
			n.Values[i], err = a.resolve(n.Values[i])
		}
	}
	return node, err
}
