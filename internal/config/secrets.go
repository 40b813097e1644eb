package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"mvdan.cc/sh/v3/syntax"
)

// A Secret says where a value comes from, and how a child is given it. It never holds the value.
type Secret struct {
	Name string
	// Variable is set in the child: to the value or, with AsFile, to the path of a private file that holds it.
	// A secret with none is only for endpoints.
	Variable string
	AsFile   bool
	Optional bool
	Programs []string

	// Exactly one of these is the source.
	Env, File, Keyring string
	Command            []string
}

func secrets(into *[]Secret, home string) reader {
	return each(func(node ast.Node) error {
		var s Secret
		err := keys{
			"name": parsed(&s.Name, func(name string) (string, error) {
				if slices.ContainsFunc(*into, func(other Secret) bool { return other.Name == name }) {
					return "", fmt.Errorf("another secret is called %q", name)
				}
				return name, nil
			}),
			"variable": parsed(&s.Variable, parseVariable),
			"as_file":  boolean(&s.AsFile),
			"optional": boolean(&s.Optional),
			"programs": names(&s.Programs),
			"env":      parsed(&s.Env, parseVariable),
			"file": parsed(&s.File, func(file string) (string, error) {
				if file = expandHome(file, home); !filepath.IsAbs(file) {
					return "", fmt.Errorf("the file %q is not an absolute path", file)
				}
				return file, nil
			}),
			"keyring": plain(&s.Keyring),
			"command": command(&s.Command, home),
		}.read(node)
		sources := slices.DeleteFunc([]string{s.Env, s.File, s.Keyring, strings.Join(s.Command, " ")}, func(source string) bool { return source == "" })
		switch {
		case err != nil:
			return err
		case s.Name == "":
			return mistake(node, "a secret needs a name")
		case s.Variable == "" && (s.AsFile || s.Programs != nil):
			return mistake(node, "the secret %s needs a variable, in which a command is given it", s.Name)
		case len(sources) != 1:
			return mistake(node, "the secret %s needs exactly one of env, file, keyring and command", s.Name)
		}
		*into = append(*into, s)
		return nil
	})
}

// parseVariable doesn't quote what it refuses, which may be a secret's value in the wrong place.
func parseVariable(name string) (string, error) {
	if !syntax.ValidName(name) {
		return "", errors.New("expected a variable's name, such as API_TOKEN, with no $")
	}
	return name, nil
}
