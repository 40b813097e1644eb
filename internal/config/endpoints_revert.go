package config

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"backstay/internal/policy"
)

// ReplyParam starts a parameter of a [Revert]'s path that is filled from the write's reply, as in {reply.id}.
const ReplyParam = "reply."

// A Revert says how to take back the writes that one rule of an HTTP endpoint allows.
type Revert struct {
	// Read is where the resource is read, and Method and Path are how it is written back. DELETE takes back a create.
	// The paths may have the rule's parameters. An empty one is the call's own.
	Read, Method, Path string
	// Fields gives, for each field that can be written back, its gjson path in what is read, or nothing if that is its name.
	// If there are none, any can, by its own name.
	Fields map[string]string
	// IfMatch is set if the API refuses a write whose If-Match is not the ETag of the read.
	IfMatch bool
	// Created is the status by which the API says that a create made something new.
	Created int
}

// readRevert reads the revert of the rule at node, which may have left it out.
func readRevert(rule policy.APIRule, node, revert ast.Node) (Revert, error) {
	method := strings.ToUpper(rule.Verbs[0])
	if len(rule.Verbs) > 1 || !isListed("POST PUT PATCH DELETE", method) {
		return Revert{}, mistake(node, "a recoverable rule names one method, as each is taken back in its own way")
	}
	r := Revert{Method: method, Created: http.StatusCreated}
	if revert != nil {
		node = nearest(node, "revert")
		err := keys{
			"read": parsed(&r.Read, func(text string) (string, error) {
				return parseTemplate(strings.TrimPrefix(text, "GET "), rule.Target)
			}),
			"write": parsed(&r.Path, func(text string) (string, error) {
				verb, path, _ := strings.Cut(text, " ")
				if r.Method = strings.ToUpper(verb); !isListed("POST PUT PATCH DELETE", r.Method) {
					return "", fmt.Errorf("%.80q is not POST, PUT, PATCH or DELETE, and then a path if it is another", text)
				} else if path == "" {
					return "", nil
				}
				return parseTemplate(strings.TrimSpace(path), rule.Target)
			}),
			"fields": fields(&r.Fields), "if_match": boolean(&r.IfMatch), "created": parsed(&r.Created, parseSuccess),
		}.read(revert)
		if err != nil {
			return r, err
		}
	}
	if r.Method == http.MethodDelete {
		r.Read = cmp.Or(r.Read, r.Path)
	}
	if problem := problemWithRevert(r, method, revert != nil && hasKey(revert, "write")); problem != "" {
		return r, mistake(node, "%s", problem)
	}
	return r, nil
}

func problemWithRevert(r Revert, method string, saysHow bool) string {
	switch deletes := r.Method == http.MethodDelete; {
	case method == http.MethodDelete && deletes:
		return "a recoverable DELETE needs a revert with write: POST PATH or PUT, and the fields to make it again from"
	case method == http.MethodPost && (!saysHow || deletes && r.Path == ""):
		return "a recoverable POST needs a revert that says how, such as write: DELETE /things/{reply.id}"
	case !deletes && strings.Contains(r.Read+r.Path, "{"+ReplyParam):
		return "only a revert that deletes can take its path from the reply; the others read before the write"
	case !deletes && r.Fields == nil && (method == http.MethodDelete || method == http.MethodPut || r.Method == http.MethodPut):
		return "a PUT or a DELETE replaces the whole resource, so its revert needs fields: all that must be written back"
	}
	return ""
}

// parseTemplate reads a path whose parameters are the rule's, or come from the reply.
func parseTemplate(path, pattern string) (string, error) {
	if strings.Contains(path, "*") {
		return "", fmt.Errorf("%.80q has a wildcard; name that segment in the rule, as {name}, and use the name here", path)
	}
	for segment := range strings.SplitSeq(path, "/") {
		if name, ok := Param(segment); ok && !strings.HasPrefix(name, ReplyParam) && !slices.Contains(strings.Split(pattern, "/"), segment) {
			return "", fmt.Errorf("%s is not in the rule's path; a field of the reply is {%s%s}", segment, ReplyParam, name)
		}
	}
	return parsePathPattern(path)
}

// fields reads a list whose items are NAME or NAME: PATH.
func fields(into *map[string]string) reader {
	return func(list ast.Node) error {
		for _, item := range oneOrMany(list) {
			var own []string
			err := parsedNames(&own, verbatim)(item)
			if _, ok := item.(ast.MapNode); ok {
				err = eachEntry(item, func(name string, entry *ast.MappingValueNode) error {
					var path string
					err := plain(&path)(entry.Value)
					put(into, name, path)
					return err
				})
			}
			if err != nil {
				return err
			}
			for _, name := range own {
				put(into, name, "")
			}
		}
		if *into == nil {
			return mistake(list, "expected fields, as in [title, body]")
		}
		return nil
	}
}

func parseSuccess(text string) (int, error) {
	status, err := strconv.Atoi(text)
	if err != nil || status/100 != 2 {
		return 0, fmt.Errorf("%q is not a status from 200 to 299", text)
	}
	return status, nil
}
