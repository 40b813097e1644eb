package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"backstay/internal/policy"
	"backstay/internal/urlpath"
)

func (f endpointFile) addRule(e *Endpoint, node ast.Node) error {
	rule := policy.APIRule{Name: fmt.Sprintf("%s:%d", f.path, node.GetToken().Position.Line)}
	var revert ast.Node
	readers := keys{
		"reason": plain(&rule.Reason), "consequence": parsed(&rule.Class, parseClass),
		"callers": parsedNames(&rule.Callers, parseCaller), "namespaces": parsedNames(&rule.Namespaces, parseNamespace),
		"revert": func(value ast.Node) error { revert = value; return nil },
	}
	for _, action := range []policy.APIAction{policy.APIDeny, policy.APIHold, policy.APIGrant, policy.APIAllow} {
		readers[string(action)] = parsed(&rule.Action, func(line string) (_ policy.APIAction, err error) {
			if rule.Action != "" {
				return "", errors.New("a rule has only one of deny, hold, grant and allow; start another with a dash")
			}
			rule.Verbs, rule.Target, err = dialectOf(e.Protocol).parse(line)
			return action, err
		})
	}
	if err := readers.read(node); err != nil {
		return err
	}
	if problem := problemWithAPIRule(rule, e.Protocol, revert != nil); problem != "" {
		return mistake(node, "%s", problem)
	}
	if e.Protocol == HTTP && rule.Class == policy.Recoverable {
		r, err := readRevert(rule, node, revert)
		if err != nil {
			return err
		}
		if e.Reverts == nil {
			e.Reverts = map[int]Revert{}
		}
		e.Reverts[len(e.Rules)] = r
	}
	e.Rules = append(e.Rules, rule)
	return nil
}

func problemWithAPIRule(rule policy.APIRule, protocol string, hasRevert bool) string {
	writes := slices.ContainsFunc(rule.Verbs, func(verb string) bool {
		return !slices.Contains([]string{"get", "head", "options", policy.AnyRead}, verb)
	})
	switch allow := rule.Action == policy.APIAllow; {
	case rule.Action == "":
		return "a rule needs one of deny, hold, grant and allow"
	case !allow && rule.Class != "":
		return "only an allow rule has a consequence"
	case !writes && rule.Class != "":
		return "a read has no consequence; use hold or grant to restrict it"
	case protocol == Kubernetes && hasRevert:
		return "revert is for an HTTP endpoint; a Kubernetes write is rolled back from its saved object"
	case protocol == Kubernetes:
		return problemWithResource(rule)
	case rule.Namespaces != nil:
		return "namespaces is for a Kubernetes endpoint; narrow the path instead"
	case allow && writes && rule.Class == "":
		return "a rule that allows a write needs a consequence: reversible, recoverable or irreversible"
	case hasRevert && rule.Class != policy.Recoverable:
		return "only an allow rule with consequence: recoverable has a revert"
	}
	return ""
}

// A dialect is how one protocol's rules are worded.
type dialect struct {
	example  string
	verbs    []string
	synonyms map[string]string
	target   func(string) (string, error)
}

func dialectOf(protocol string) dialect {
	if protocol == HTTP {
		return dialect{example: "DELETE /repos/*/*", verbs: strings.Fields("get head options post put patch delete read write *"), target: parsePathPattern}
	}
	return dialect{
		example: "get secrets", target: parseResource,
		verbs:    strings.Fields("get create update delete read write * exec attach portforward proxy token impersonate"),
		synonyms: map[string]string{"list": "get", "watch": "get", "patch": "update", "apply": "update", "scale": "update", "port-forward": "portforward"},
	}
}

// parse reads VERB[,VERB] TARGET.
func (d dialect) parse(line string) (verbs []string, target string, err error) {
	words := strings.Fields(strings.ReplaceAll(line, ", ", ","))
	if len(words) != 2 || strings.Contains(words[1], ",") && words[1][0] != '/' {
		return nil, "", fmt.Errorf("%.80q is not verbs and one target, such as %s", line, d.example)
	}
	for word := range strings.SplitSeq(strings.ToLower(words[0]), ",") {
		verb := cmp.Or(d.synonyms[word], word)
		if !slices.Contains(d.verbs, verb) {
			return nil, "", fmt.Errorf("the verb %q is not one of %s", word, strings.Join(d.verbs, ", "))
		} else if !slices.Contains(verbs, verb) {
			verbs = append(verbs, verb)
		}
	}
	target, err = d.target(words[1])
	return verbs, target, err
}

func parseCaller(name string) (string, error) {
	if strings.Contains(name, "*") {
		return "", errors.New("a caller is an account's name or ID, with no wildcard; leave callers out to mean all")
	}
	return name, nil
}

// Param returns the name in a segment of a path pattern, if that is {name}.
func Param(segment string) (name string, ok bool) {
	name = strings.TrimSuffix(strings.TrimPrefix(segment, "{"), "}")
	return name, len(name) == len(segment)-2 && consistsOf(strings.ToLower(name), nameChars+"_.")
}

// parsePathPattern refuses a pattern that no canonical path would fit.
func parsePathPattern(pattern string) (string, error) {
	if !strings.HasPrefix(pattern, "/") || strings.ContainsAny(pattern, "?#") {
		return "", fmt.Errorf("%.80q is not a path that starts with / and has no query; /** stands for every path", pattern)
	}
	segments := strings.Split(strings.TrimSuffix(pattern, "/"), "/")[1:]
	for i, segment := range segments {
		_, isParam := Param(segment)
		sample := "/" + strings.ReplaceAll(segment, "*", "x")
		switch spelled, err := urlpath.Canonical(sample); {
		case isParam && slices.Contains(segments[:i], segment):
			return "", fmt.Errorf("%s is in the path twice; give each its own name", segment)
		case isParam:
		case strings.ContainsAny(segment, "{}") || strings.HasPrefix(segment, ":"):
			return "", fmt.Errorf("%q would match nothing; write {name} for a whole segment, or * for a part of one", segment)
		case strings.Contains(segment, "**") && (segment != "**" || i < len(segments)-1):
			return "", errors.New("** can only be the whole of the last segment")
		case err != nil || spelled == "/":
			return "", fmt.Errorf("no call has the segment %q once its path is made canonical; leave it out", segment)
		case spelled != sample:
			spelled, _ = urlpath.Canonical(segment) // its sample passed
			return "", fmt.Errorf("%q would match nothing; spell it %s", segment, strings.ReplaceAll(spelled[1:], "%2A", "*"))
		}
	}
	return pattern, nil
}
