package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const maxEvent = 64 << 20

// fields are the members of a JSON object.
type fields map[string]gjson.Result

func readEvent(in io.Reader) (fields, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxEvent+1))
	if len(data) > maxEvent {
		return nil, fmt.Errorf("the hook event is over the limit of %d MiB", maxEvent>>20)
	} else if err != nil {
		return nil, fmt.Errorf("the hook event can't be read: %w", err)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	event := gjson.ParseBytes(data)
	if !json.Valid(data) || !event.IsObject() {
		return nil, errors.New("the hook event is malformed: it is not one JSON object")
	}
	return event.Map(), nil
}

// get returns the first of the space-separated keys that has a value.
func (f fields) get(keys string) (value gjson.Result) {
	for key := range strings.FieldsSeq(keys) {
		if f[key].Type != gjson.Null {
			return f[key]
		}
	}
	return value
}

func (f fields) has(keys string) bool    { return f.get(keys).Exists() }
func (f fields) text(keys string) string { return f.get(keys).Str }

// A moment is when an event is sent, as seen from its call.
type moment int

const (
	unnamed moment = iota
	before
	after
	unrelated
)

// momentOf sorts an event by its name. Clients that borrow a name change its case.
func momentOf(name, beforeName string, afterNames ...string) moment {
	is := func(other string) bool { return strings.EqualFold(name, other) }
	switch {
	case name == "":
		return unnamed
	case is(beforeName):
		return before
	case slices.ContainsFunc(afterNames, is):
		return after
	}
	return unrelated
}

// A call is one use of a tool, in no client's shape.
type call struct {
	moment       moment
	session, dir string
	// id is empty if the client gives none. parent is that of the call that started this one.
	id, parent string
	tool       string
	input      gjson.Result
	// stillRunning says that the client has moved a slow command to the background.
	stillRunning bool
}

// fault drops an error that comes after the call: the same one refused it before, so there is no record to finish.
func (c call) fault(err error) error {
	if c.moment == after {
		return nil
	}
	return err
}

// action returns what a call would do, or nil if it neither runs a shell nor changes a file.
func (c Client) action(call call) (*action, error) {
	i := slices.IndexFunc(c.tools, func(t tool) bool { return t.name == call.tool })
	switch {
	case call.moment == unrelated:
		return nil, nil
	case call.moment == unnamed || call.tool == "":
		return nil, errors.New("the hook event is malformed: the name of the event or of the tool is missing")
	case i < 0:
		return nil, nil
	}
	act, err := c.tools[i].read(argumentsOf(call.input))
	if err != nil {
		return nil, fmt.Errorf("the hook event's input for %s is malformed: %w", call.tool, err)
	}
	if act != nil {
		act.tool = call.tool
	}
	return act, nil
}

// argumentsOf also takes an object inside a string, and a tool's free text, which it calls "input".
func argumentsOf(input gjson.Result) fields {
	if input.Type != gjson.String {
		return input.Map()
	}
	if inner := gjson.Parse(input.Str); inner.IsObject() && json.Valid([]byte(input.Str)) {
		return inner.Map()
	}
	return fields{"input": input}
}
