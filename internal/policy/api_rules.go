package policy

import (
	"slices"
	"strings"
)

// An APIAction is what an endpoint's rule does with the calls that fit it.
type APIAction string

// The actions.
const (
	APIDeny  APIAction = "deny"
	APIHold  APIAction = "hold"
	APIGrant APIAction = "grant" // only the holder of a grant for the endpoint may make them
	APIAllow APIAction = "allow"
)

// The words that stand for several verbs.
const (
	AnyVerb   = "*"
	AnyRead   = "read"
	AnyChange = "write"
)

// APIRules are an endpoint's. Their order matters only among allow rules.
type APIRules []APIRule

// An APIRule is an operator's word on some of the calls to an endpoint.
type APIRule struct {
	Action APIAction
	// Name is "file:line", for messages.
	Name   string
	Reason string
	// Class is the consequence of what an allow rule covers.
	Class Class
	// Verbs are in lower case, and may be powers.
	Verbs []string
	// Target is a pattern for [MatchPath] if it starts with a slash, and otherwise one for a resource's name, in which * stands for any text.
	Target string
	// If there are Namespaces, which may have wildcards, or Callers, one must fit.
	Namespaces, Callers []string
}

func (r APIRule) namesVerb(request APIRequest, verb string) bool {
	return slices.ContainsFunc(r.Verbs, func(v string) bool {
		return v == verb || v == AnyVerb || v == AnyRead && request.Read || v == AnyChange && !request.Read
	})
}

func (r APIRule) isFor(caller []string) bool {
	return len(r.Callers) == 0 || slices.ContainsFunc(caller, func(name string) bool { return slices.Contains(r.Callers, name) })
}

func (r APIRule) namesResource(request APIRequest) bool {
	return r.Target == "*" || slices.ContainsFunc(request.Resources, func(name string) bool { return fitsWildcard(r.Target, name) })
}

func (r APIRule) namesNamespace(request APIRequest) bool {
	return len(r.Namespaces) == 0 || request.Namespace != "" &&
		slices.ContainsFunc(r.Namespaces, func(pattern string) bool { return fitsWildcard(pattern, request.Namespace) })
}

// admits matches an allow rule strictly.
func (r APIRule) admits(c APICase, verb string) bool {
	_, onPath := MatchPath(r.Target, c.Request.Path)
	return r.isFor(c.Caller) && r.namesVerb(c.Request, verb) && r.namesNamespace(c.Request) && (onPath || r.namesResource(c.Request))
}

// catches matches any other rule generously: in each way that a server might read the path.
func (r APIRule) catches(c APICase) bool {
	request, pattern, path := c.Request, strings.ToLower(r.Target), strings.ToLower(c.Request.Path)
	named := r.namesVerb(request, request.Verb) || request.Verb == "head" && r.namesVerb(request, "get") ||
		slices.ContainsFunc(request.Powers, func(power string) bool { return slices.Contains(r.Verbs, power) || slices.Contains(r.Verbs, AnyChange) })
	onPath := slices.ContainsFunc([]string{path, strings.ReplaceAll(path, "%2f", "/")}, func(path string) bool {
		_, ok := MatchPath(pattern, path)
		return ok
	})
	return r.isFor(c.Caller) && named && (request.EveryNamespace || r.namesNamespace(request)) && (onPath || r.namesResource(request))
}

// MatchPath matches an escaped path against a pattern, and returns its parameters, still escaped. In the
// pattern, {name} stands for one segment, * for any text within one, and a last ** for any further segments.
func MatchPath(pattern, path string) (params map[string]string, ok bool) {
	if !strings.HasPrefix(pattern, "/") || !strings.HasPrefix(path, "/") {
		return nil, false
	}
	isSlash := func(r rune) bool { return r == '/' }
	wanted, given := strings.FieldsFunc(pattern, isSlash), strings.FieldsFunc(path, isSlash)
	if last := len(wanted) - 1; last >= 0 && wanted[last] == "**" && len(given) >= last {
		wanted, given = wanted[:last], given[:last]
	}
	if len(wanted) != len(given) {
		return nil, false
	}
	params = map[string]string{}
	for i, segment := range wanted {
		if strings.HasPrefix(segment, "{") {
			params[strings.Trim(segment, "{}")] = given[i]
		} else if !fitsWildcard(segment, given[i]) {
			return nil, false
		}
	}
	return params, true
}
