package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"backstay/internal/config"
	"backstay/internal/durable"
	"backstay/internal/evidence"
	"backstay/internal/gate"
)

const claudeTools = "Bash|PowerShell|Monitor|Write|Edit|MultiEdit|NotebookEdit"

var claudeEvents = [...]string{"PreToolUse", "PostToolUse", "PostToolUseFailure"}

func claudeSettings(home string) string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "settings.json")
}

// A Change is an edit of an agent's settings that has not been saved yet.
type Change struct {
	Path     string
	Old, New string
	// Warning says why the hook would not run even so, if there is a reason.
	Warning string
}

// Save writes the change, through a symlink if the file is one, and keeps the file's mode.
func (c Change) Save() error {
	if c.Old == c.New {
		return nil
	}
	path, mode := evidence.Canonical(c.Path), fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(path, []byte(c.New), mode)
}

// InstallClaude returns the change that has Claude Code call program as its hook.
func InstallClaude(home, program string) (Change, error) {
	return editClaude(home, func(settings string) (string, error) {
		settings, err := withoutClaudeHook(settings)
		for _, event := range claudeEvents {
			handler := map[string]any{"type": "command", "command": gate.Quote([]string{filepath.ToSlash(program)}) + " hook claude", "timeout": clientTimeout.Seconds()}
			if event == "PreToolUse" {
				handler["onFailure"] = "block"
			}
			group := struct {
				Matcher string `json:"matcher"`
				Hooks   []any  `json:"hooks"`
			}{claudeTools, []any{handler}}
			if groups := gjson.Get(settings, "hooks."+event); groups.Exists() && !groups.IsArray() {
				return "", fmt.Errorf("hooks.%s is not a list", event)
			}
			if err == nil {
				settings, err = sjson.Set(settings, "hooks."+event+".-1", group)
			}
		}
		return settings, err
	})
}

// UninstallClaude returns the change that takes the hook out, and nothing else.
func UninstallClaude(home string) (Change, error) { return editClaude(home, withoutClaudeHook) }

func editClaude(home string, edit func(string) (string, error)) (Change, error) {
	c := Change{Path: claudeSettings(home)}
	data, err := config.ReadText(c.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	c.Old = string(data)
	settings := cmp.Or(strings.TrimSpace(c.Old), "{}")
	if err := checkSettings(settings); err != nil {
		return c, invalidSettings(c, err)
	}
	edited, err := edit(settings)
	var indented bytes.Buffer
	if err == nil {
		err = json.Indent(&indented, []byte(edited), "", indentOf(settings))
	}
	if err != nil {
		return c, invalidSettings(c, err)
	}
	if c.New = indented.String() + "\n"; slices.Equal(ourHooks(settings), ourHooks(edited)) {
		c.New = c.Old
	}
	if disablesHooks(settings) {
		c.Warning = "disableAllHooks is set in " + c.Path + ", so no hook runs until you remove it"
	}
	return c, nil
}

// checkSettings refuses a file in which an edit of the hooks might not be the one that the client reads.
func checkSettings(settings string) error {
	if err := json.Unmarshal([]byte(settings), new(any)); err != nil {
		return err
	}
	top := gjson.Parse(settings)
	hooks := top.Get("hooks")
	if !top.IsObject() || hooks.Exists() && !hooks.IsObject() {
		return errors.New("the settings, and their hooks, must each be an object")
	}
	for _, object := range []gjson.Result{top, hooks} {
		seen := map[string]bool{}
		for key := range object.ForEach {
			if seen[key.Str] {
				return fmt.Errorf("%q is set twice", key.Str)
			}
			seen[key.Str] = true
		}
	}
	return nil
}

func invalidSettings(c Change, cause error) error {
	place := c.Path
	if syntax, ok := errors.AsType[*json.SyntaxError](cause); ok {
		offset := strings.Index(c.Old, strings.TrimSpace(c.Old)) + int(syntax.Offset) - 1
		place += fmt.Sprint(":", 1+strings.Count(c.Old[:max(offset, 0)], "\n"))
	}
	return fmt.Errorf("%s: %w; the file was left as it is, so correct it and try again", place, cause)
}

// asClientReads returns the settings that take effect: the last of two equal keys, and nothing from an invalid file.
func asClientReads(settings string) gjson.Result {
	var value any
	if json.Unmarshal([]byte(settings), &value) != nil {
		return gjson.Result{}
	}
	normal, _ := json.Marshal(value) // it came from JSON
	return gjson.ParseBytes(normal)
}

// indentOf returns the indentation that the user's file has.
func indentOf(settings string) string {
	_, rest, _ := strings.Cut(settings, "\n")
	return cmp.Or(rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))], "  ")
}

func isOurs(handler gjson.Result) bool {
	command := handler.Get("command").String()
	return strings.HasSuffix(command, " hook claude") && strings.Contains(strings.ToLower(command), "backstay")
}

// withoutClaudeHook removes our handlers, and each list or object that this leaves empty.
func withoutClaudeHook(settings string) (_ string, err error) {
	remove := func(path string) {
		if err == nil {
			settings, err = sjson.Delete(settings, path)
		}
	}
	for _, event := range claudeEvents {
		for g, group := range slices.Backward(gjson.Get(settings, "hooks."+event).Array()) {
			for h, handler := range slices.Backward(group.Get("hooks").Array()) {
				if !isOurs(handler) {
					continue
				}
				path := fmt.Sprintf("hooks.%s.%d", event, g)
				if remove(fmt.Sprint(path, ".hooks.", h)); len(gjson.Get(settings, path+".hooks").Array()) == 0 {
					remove(path)
				}
				if len(gjson.Get(settings, "hooks."+event).Array()) == 0 {
					remove("hooks." + event)
				}
				if len(gjson.Get(settings, "hooks").Map()) == 0 {
					remove("hooks")
				}
			}
		}
	}
	return settings, err
}

// ourHooks returns our handlers with their events and matchers, in a form that can be compared.
func ourHooks(settings string) (hooks []string) {
	read := asClientReads(settings)
	for _, event := range claudeEvents {
		for _, group := range read.Get("hooks." + event).Array() {
			for _, handler := range group.Get("hooks").Array() {
				if isOurs(handler) {
					hooks = append(hooks, fmt.Sprint(event, group.Get("matcher"), handler.Value()))
				}
			}
		}
	}
	return hooks
}

func disablesHooks(settings string) bool {
	return asClientReads(settings).Get("disableAllHooks").Bool()
}

func readSettings(path string) string {
	data, _ := config.ReadText(path) // a file that can't be read holds no hook
	return string(data)
}

// removesClaudeHook reports whether an edit of the file at path would turn our hook off, or narrow it.
func removesClaudeHook(home, path string, edit func(string) string) bool {
	name := filepath.Base(path)
	inProject := filepath.Base(filepath.Dir(path)) == ".claude" && (name == "settings.json" || name == "settings.local.json")
	if !inProject && evidence.Canonical(path) != evidence.Canonical(claudeSettings(home)) {
		return false
	}
	old := readSettings(path)
	edited := edit(old)
	kept := ourHooks(edited)
	return disablesHooks(edited) && !disablesHooks(old) || slices.ContainsFunc(ourHooks(old), func(hook string) bool { return !slices.Contains(kept, hook) })
}

// claudeHookFiles returns the user's settings, and a project's if they hold the hook or the line speaks of turning hooks off.
func claudeHookFiles(home, workspace, line string) []string {
	files := []string{claudeSettings(home)}
	for _, name := range []string{"settings.json", "settings.local.json"} {
		path := filepath.Join(cmp.Or(workspace, home), ".claude", name)
		if strings.Contains(line, "disableAllHooks") || len(ourHooks(readSettings(path))) > 0 {
			files = append(files, path)
		}
	}
	return files
}
