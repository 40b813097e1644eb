package config

import (
	"errors"
	"fmt"

	"github.com/goccy/go-yaml"

	"backstay/internal/yamltree"
)

// readDocument reads the only YAML document in text, and gives any error the file's name and a line.
func readDocument(path string, text []byte, top keys) error {
	body, err := yamltree.Parse(string(text))
	if err == nil && body != nil {
		err = top.read(body)
	}
	return locate(path, err)
}

func locate(path string, err error) error {
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s; correct the file", path, located.GetToken().Position.Line, located.GetMessage())
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
