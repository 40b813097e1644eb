// Package config finds Backstay's folders and reads its settings.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

// Config is the user's settings. Each has a default.
type Config struct {
	Checkpoints Checkpoints `yaml:"checkpoints"`
}

// Checkpoints bounds the store.
type Checkpoints struct {
	Keep    Duration  `yaml:"keep"`
	MaxSize Size      `yaml:"max_size"`
	MinFree Size      `yaml:"min_free"`
	MaxFile Size      `yaml:"max_file"`
	Time    Duration  `yaml:"time"`
	Exclude []Pattern `yaml:"exclude"`
}

// Default returns the settings of a user who has no config file.
func Default() Config {
	return Config{Checkpoints: Checkpoints{
		Keep: Duration(7 * 24 * time.Hour), MaxSize: 10e9, MinFree: 500e6, MaxFile: 100e6, Time: Duration(2 * time.Second),
	}}
}

// Load reads the config file, if there is one.
func Load(paths Paths) (Config, error) {
	config := Default()
	err := ReadYAML(paths.File(), &config)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for i, pattern := range config.Checkpoints.Exclude {
		if rest, ok := strings.CutPrefix(string(pattern), "~/"); ok {
			config.Checkpoints.Exclude[i] = Pattern(filepath.ToSlash(paths.Home) + "/" + rest)
		}
	}
	return config, err
}

// ReadText reads a text file that a person may have saved with a byte-order mark, as UTF-8.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		err = fmt.Errorf("%s is over the limit of %d MiB", path, maxFileSize>>20)
	}
	return text, err
}

// ReadYAML reads a file into v, keeping what the file doesn't set. An unknown key is an error, with its line.
func ReadYAML(path string, v any) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	err = decodeOne(text, v)
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s; correct the file", path, located.GetToken().Position.Line, located.GetMessage())
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
