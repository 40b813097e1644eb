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

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"backstay/internal/policy"
)

const maxFileSize = 1 << 20

// Config is the user's settings. Each has a default.
type Config struct {
	// Mode is empty if the file sets none.
	Mode        policy.Mode
	Rules       *policy.Rules
	Secrets     []Secret
	Endpoints   []Endpoint
	Checkpoints Checkpoints
	Disk        Disk
	// Notifications says whether a workstation's desktop hears of holds, rollbacks and pressure.
	Notifications bool
}

// Checkpoints bounds the store.
type Checkpoints struct {
	Keep    Duration `yaml:"keep"`
	MaxSize *Size    `yaml:"max_size"` // nil for a limit that follows the disk
	MinFree Size     `yaml:"min_free"`
	// MaxFile and Time are read so that a config that sets them opens. They have no effect: nothing goes unsaved for its size.
	MaxFile Size      `yaml:"max_file"`
	Time    Duration  `yaml:"time"`
	Exclude []Pattern `yaml:"exclude"`
}

// Default returns the settings of a user who has no config file.
func Default() Config {
	return Config{Notifications: true, Checkpoints: Checkpoints{
		Keep: Duration(7 * 24 * time.Hour), MinFree: 500e6,
	}}
}

// Load reads the user's config file, if there is one.
func Load(paths Paths) (Config, error) {
	config, err := LoadFile(paths.File(), paths.Home)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return config, err
	}
	excluded, err := paths.Excluded()
	for _, path := range excluded {
		config.Checkpoints.Exclude = append(config.Checkpoints.Exclude, literal(path))
	}
	return config, err
}

// LoadFile reads a config file, in which ~ stands for home.
func LoadFile(path, home string) (Config, error) {
	config := Default()
	text, err := ReadText(path)
	if err != nil {
		return config, err
	}
	var rules []policy.Rule
	var endpoints ast.Node
	err = readDocument(path, text, keys{
		"mode":          parsed(&config.Mode, parseMode),
		"rules":         ruleFile{path: path, home: home}.rules(&rules),
		"secrets":       secrets(&config.Secrets, home),
		"endpoints":     func(node ast.Node) error { endpoints = node; return nil }, // they name secrets, which may come later
		"notifications": boolean(&config.Notifications),
		"disk":          config.Disk.keys().read,
		"checkpoints": func(node ast.Node) error {
			if isNull(node) { // the library would wipe the defaults
				return nil
			}
			return yaml.NodeToValue(node, &config.Checkpoints, yaml.Strict())
		},
	})
	if err == nil && endpoints != nil {
		err = locate(path, endpointFile{path, home, config.Secrets}.endpoints(&config.Endpoints)(endpoints))
	}
	if err != nil {
		return Default(), err
	}
	if len(rules) > 0 {
		config.Rules = policy.NewRules(rules...)
	}
	for i, pattern := range config.Checkpoints.Exclude {
		config.Checkpoints.Exclude[i] = Pattern(expandHome(string(pattern), filepath.ToSlash(home)))
	}
	return config, nil
}

func parseMode(text string) (policy.Mode, error) {
	mode := policy.Mode(strings.ToLower(text))
	if mode != "" && !mode.Valid() {
		return "", fmt.Errorf("the mode %q is not workstation, safe, paranoid or readonly", text)
	}
	return mode, nil
}

// ReadText reads a text file that a person may have saved with a byte-order mark, as UTF-8.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadTextFrom(file)
}

// ReadTextFrom is [ReadText] for a file that is open.
func ReadTextFrom(file *os.File) ([]byte, error) { return readAtMost(file, maxFileSize) }

func readAtMost(file *os.File, limit uint64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err == nil && uint64(len(text)) > limit {
		err = fmt.Errorf("%s is over the limit of %s", file.Name(), strings.Replace(humanize.IBytes(limit), ".0", "", 1))
	}
	return text, err
}
