package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// settings is the format of a JSON file that lists handlers under hooks.EVENT, beside what the user has there.
type settings struct {
	client string
	// events starts with the one before a call.
	events  []string
	matcher string
	// handler has all but the command, and failClosed is added to it before a call.
	handler, failClosed object
	// flat says that the file has a version, and that each handler has its own matcher. Otherwise groups of them do.
	flat bool
	// perShell says that the command is given once for bash and once for PowerShell.
	perShell bool
	// comments says that the client reads past them. We do too, but can't edit around them.
	comments bool
}

func (s settings) with(text, program string) (string, error) {
	return editJSON(text, func(doc *document) {
		s.remove(doc)
		if version := doc.get("version"); s.flat && !version.Exists() {
			doc.set("version", 1)
		} else if s.flat && version.Int() != 1 {
			doc.err = fmt.Errorf("its version is %s, and only 1 is known", version.Raw)
		}
		for _, event := range s.events {
			if list := doc.get("hooks." + event); list.Exists() && !list.IsArray() {
				doc.err = fmt.Errorf("hooks.%s is not a list", event)
			}
			doc.set("hooks."+event+".-1", s.entry(event, program))
		}
	})
}

func (s settings) entry(event, program string) any {
	handler := object{"command": hookCommand(program, s.client)}
	if s.perShell {
		handler = object{"bash": handler["command"], "powershell": "& '" + strings.ReplaceAll(program, "'", "''") + "' hook " + s.client}
	}
	maps.Copy(handler, s.handler)
	if event == s.events[0] {
		maps.Copy(handler, s.failClosed)
	}
	if s.flat {
		handler["matcher"] = s.matcher
		return handler
	}
	return struct {
		Matcher string   `json:"matcher"`
		Hooks   []object `json:"hooks"`
	}{s.matcher, []object{handler}}
}

func (s settings) without(text string) (string, error) {
	edited, err := editJSON(text, s.remove)
	if rest := strings.Join(strings.Fields(edited), ""); rest == "{}" || s.flat && rest == `{"version":1}` {
		edited = ""
	}
	return edited, err
}

// remove takes out our handlers, and each list or object that this leaves empty.
func (s settings) remove(doc *document) {
	for _, h := range slices.Backward(s.find(doc.get("hooks"))) {
		group, handler, _ := strings.Cut(h.place, ":")
		list := "hooks." + h.event
		entry := list + "." + group
		if !s.flat {
			doc.delete(entry + ".hooks." + handler)
		}
		if len(doc.get(entry+".hooks").Array()) == 0 {
			doc.delete(entry)
		}
		if len(doc.get(list).Array()) == 0 {
			doc.delete(list)
		}
		if len(doc.get("hooks").Map()) == 0 {
			doc.delete("hooks")
		}
	}
}

func (s settings) hooks(text string) []hook {
	if s.comments && text != "" {
		text = withoutComments(text)
	}
	read := asClientReads(text)
	if s.flat && read.Get("version").Int() != 1 {
		return nil
	}
	return s.find(read.Get("hooks"))
}

func (s settings) find(events gjson.Result) (found []hook) {
	for _, event := range s.events {
		for g, group := range events.Get(event).Array() {
			handlers := []gjson.Result{group}
			if !s.flat {
				handlers = group.Get("hooks").Array()
			}
			for h, handler := range handlers {
				command := fields(handler.Map()).text("bash command")
				if strings.HasSuffix(command, " hook "+s.client) && strings.Contains(strings.ToLower(command), "backstay") {
					found = append(found, hook{event, fmt.Sprint(g, ":", h), command, termsOf(group, handler)})
				}
			}
		}
	}
	return found
}

func termsOf(group, handler gjson.Result) string {
	terms := handler.Map()
	maps.DeleteFunc(terms, func(key string, _ gjson.Result) bool { return key == "command" || key == "bash" || key == "powershell" })
	return fmt.Sprint(group.Get("matcher"), terms)
}

// A document is JSON text under edit. After an error it changes no more.
type document struct {
	text string
	err  error
}

func (d *document) get(path string) gjson.Result { return gjson.Get(d.text, path) }

func (d *document) set(path string, value any) {
	if d.err == nil {
		d.text, d.err = sjson.Set(d.text, path, value)
	}
}

func (d *document) delete(path string) {
	if d.err == nil {
		d.text, d.err = sjson.Delete(d.text, path)
	}
}

// editJSON keeps the order of keys, the spelling of values and the width of the indentation.
func editJSON(text string, edit func(*document)) (string, error) {
	text = cmp.Or(strings.TrimSpace(text), "{}")
	doc := document{text, checkSettings(text)}
	if doc.err == nil {
		edit(&doc)
	}
	if doc.err != nil {
		return "", doc.err
	}
	_, rest, _ := strings.Cut(text, "\n")
	indent := cmp.Or(rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))], "  ")
	var indented bytes.Buffer
	err := json.Indent(&indented, []byte(doc.text), "", indent)
	return indented.String() + "\n", err
}

// checkSettings refuses a file in which an edit of the hooks might not be the one that the client reads.
func checkSettings(text string) error {
	if err := json.Unmarshal([]byte(text), new(any)); err != nil {
		return err
	}
	top := gjson.Parse(text)
	hooks := top.Get("hooks")
	if !top.IsObject() || hooks.Exists() && !hooks.IsObject() {
		return errors.New("the settings, and their hooks, must each be an object")
	}
	for _, members := range []gjson.Result{top, hooks} {
		seen := map[string]bool{}
		for key := range members.ForEach {
			if seen[key.Str] {
				return fmt.Errorf("%q is set twice", key.Str)
			}
			seen[key.Str] = true
		}
	}
	return nil
}

// asClientReads returns the settings that take effect: the last of two equal keys, and nothing from an invalid file.
func asClientReads(text string) gjson.Result {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return gjson.Result{}
	}
	normal, _ := json.Marshal(value) // it came from JSON
	return gjson.ParseBytes(normal)
}

// withoutComments leaves all else, as a trailing comma must still make the text invalid.
func withoutComments(text string) string {
	return regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/`).ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return " "
	})
}
