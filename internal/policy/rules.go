package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A Rule is an operator's word on the commands that fit a pattern.
type Rule struct {
	// Action is Deny, Hold, or Run for an allow rule.
	Action Route
	// Name is "file:line", for messages.
	Name   string
	Reason string
	// Class is the consequence of what an allow rule covers.
	Class Class
	// Words are a program and its arguments, in which * stands for any text. None stands for any command.
	Words []string
	// Paths and Cwd are absolute patterns with forward slashes, of which one must
	// fit if there are any. An element is as for path.Match, and one may be **.
	Paths, Cwd []string
}

// A Hit is a deny or hold rule that matches one command of a request.
type Hit struct {
	Rule    *Rule
	Command string
	// Certain is false if the match rests on something that could not be worked out.
	Certain bool
}

// Rules is an indexed set of rules, which never changes. A nil *Rules has none.
type Rules struct {
	// guards are the deny and hold rules. Each is also in byProgram or in anyProgram.
	guards     []*matcher
	byProgram  map[string][]*matcher
	anyProgram []*matcher

	allows   []*matcher
	byArgv0  map[string][]*matcher
	revision string
}

// A matcher is a rule with its patterns taken apart.
type matcher struct {
	Rule
	program    string
	paths, cwd []pathPattern
	meaning    string
}

// NewRules indexes rules. Their order matters only among allow rules.
func NewRules(rules ...Rule) *Rules {
	matchers := make([]*matcher, len(rules))
	for i, r := range rules {
		if r.Action == Run {
			r.Class = cmp.Or(r.Class, Reversible)
		}
		m := &matcher{Rule: r, program: "*", paths: pathPatterns(r.Paths), cwd: pathPatterns(r.Cwd)}
		if len(r.Words) > 0 {
			m.program = ProgramName(r.Words[0])
		}
		m.meaning = fmt.Sprintf("%s %q %q %q %q", r.Action, r.Class, r.Words, r.Paths, r.Cwd)
		matchers[i] = m
	}
	return indexRules(matchers)
}

func indexRules(matchers []*matcher) *Rules {
	r := &Rules{byProgram: map[string][]*matcher{}, byArgv0: map[string][]*matcher{}}
	var guarded, allowed []string
	for _, m := range matchers {
		if m.Action == Run {
			if len(m.Words) > 0 {
				r.allows, allowed = append(r.allows, m), append(allowed, m.meaning)
				r.byArgv0[m.Words[0]] = append(r.byArgv0[m.Words[0]], m)
			}
			continue
		}
		r.guards, guarded = append(r.guards, m), append(guarded, m.meaning)
		if strings.Contains(m.program, "*") {
			r.anyProgram = append(r.anyProgram, m)
		} else {
			r.byProgram[m.program] = append(r.byProgram[m.program], m)
		}
	}
	slices.Sort(guarded)
	r.revision = revisionOf(append(guarded, allowed...)...)
	return r
}

// These bound the matching of one request, which is its words times the rules. What is left may match any rule.
const (
	maxRuleEffort = 4 << 20
	maxHits       = 10_000
)

func (r *Rules) gravest() *Rule {
	return &slices.MaxFunc(r.guards, func(a, b *matcher) int { return cmp.Compare(a.Action, b.Action) }).Rule
}

// Against returns every deny and hold rule that matches, once for each command
// that it matches: denies first, and among those the certain ones.
func (r *Rules) Against(commands []effect.Invocation, findings []effect.Finding) (hits []Hit) {
	if r == nil || len(r.guards) == 0 {
		return nil
	}
	effort := 0
	for _, s := range suspects(commands, findings) {
		candidates := [][]*matcher{r.byProgram[s.program], r.anyProgram}
		if hasHole(s.program) {
			candidates = [][]*matcher{r.guards}
		}
		for _, matchers := range candidates {
			effort += len(matchers) * (1 + len(s.Argv) + len(s.reaches))
		}
		if effort > maxRuleEffort || len(hits) > maxHits {
			hits = append(hits, Hit{Rule: r.gravest(), Command: s.Command})
			break
		}
		for _, matchers := range candidates {
			for _, m := range matchers {
				if fit := m.catches(s); fit != fitsNot {
					hits = append(hits, Hit{Rule: &m.Rule, Command: s.Command, Certain: fit == fitsSurely})
				}
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Rule.Action, a.Rule.Action), cmp.Compare(surelyIf(b.Certain), surelyIf(a.Certain)))
	})
	seen := map[Hit]bool{}
	return slices.DeleteFunc(hits, func(h Hit) bool {
		h.Certain = false
		again := seen[h]
		seen[h] = true
		return again
	})
}

// Allowing returns the first allow rule that covers command, or nil.
func (r *Rules) Allowing(command effect.Invocation) *Rule {
	if r == nil || len(command.Argv) == 0 || slices.ContainsFunc(command.Argv, hasHole) {
		return nil
	}
	dir := pathElements(command.Dir)
	for _, m := range r.byArgv0[command.Argv[0]] {
		if m.admits(command.Argv[1:], command.Dir) && m.admitsDir(dir) {
			return &m.Rule
		}
	}
	return nil
}

// Tightened returns r with a project's deny and hold rules. A project can allow nothing.
func (r *Rules) Tightened(project *Rules) *Rules {
	switch {
	case project == nil || len(project.guards) == 0:
		return r
	case r == nil:
		return indexRules(project.guards)
	}
	return indexRules(slices.Concat(r.guards, project.guards, r.allows))
}

// Revision is a digest of what the rules mean. Their lines and reasons are no part of it.
func (r *Rules) Revision() string {
	if r == nil {
		return revisionOf()
	}
	return r.revision
}

// revisionOf digests lines, none of which may hold a newline.
func revisionOf(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:16])
}

// ProgramName is the name of the program that argv0 starts, on a system that ignores letter case too.
func ProgramName(argv0 string) string {
	return strings.TrimSuffix(strings.ToLower(lastElement(argv0)), ".exe")
}

func lastElement(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

func hasHole(text string) bool { return strings.Contains(text, effect.Hole) }

// fitsWildcard reports whether text fits a pattern in which * stands for any text, slashes included.
func fitsWildcard(pattern, text string) bool {
	literal, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, literal)
	if !wild {
		return ok && text == ""
	}
	for ok {
		if literal, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, literal)
		}
		_, text, ok = strings.Cut(text, literal)
	}
	return false
}
