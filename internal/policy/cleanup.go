package policy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
)

// MaxEvidenceAge is how long what was seen of a resource is taken to hold, unless the resource says otherwise.
const MaxEvidenceAge = 5 * time.Minute

// The codes of the reasons for a cleanup's class.
const (
	UnknownResourceKind   = "UnknownResourceKind"
	ProtectedDockerImages = "ProtectedDockerImages"
	ProtectedCredentials  = "ProtectedCredentials"
	ProtectedGitInternals = "ProtectedGitInternals"
	ProtectedInfraState   = "ProtectedInfraState"
	ProtectedSystemPath   = "ProtectedSystemPath"
	ProtectedMount        = "ProtectedMount"

	EvidenceStale       = "EvidenceStale"
	EvidenceProbeFailed = "EvidenceProbeFailed"
	EvidenceIncomplete  = "EvidenceIncomplete"
	ResourceInActiveUse = "ResourceInActiveUse"
	GitWorktreeDirty    = "GitWorktreeDirty"
	OwningToolLive      = "OwningToolLive"
	OthersDependOnIt    = "OthersDependOnIt"
	RebuildCostHigh     = "RebuildCostHigh"
	TrackedByGit        = "TrackedByGit"
	EditedAfterInstall  = "EditedAfterInstall"
	ForeignFiles        = "ForeignFiles"

	EvidenceFreshAndComplete = "EvidenceFreshAndComplete"
	RegenerableByTool        = "RegenerableByTool"
	NoActiveUseObserved      = "NoActiveUseObserved"
)

// A cleanupRule gives its reasons against deleting a resource, if it has any.
type cleanupRule func(r effect.Resource, now time.Time) grounds

// The order is part of the guarantee: no later rule can soften an earlier one.
var cleanupRules = []cleanupRule{unknownKind, protectedResource, staleEvidence, incompleteEvidence, activeUse, dependedOn, costlyRebuild}

// Classify decides whether a resource may be deleted: Run is AUTO_SAFE, Hold is ASK and Deny is PROTECTED.
// Every rule is heard, so that consent to one reason never covers another that stood behind it.
func Classify(r effect.Resource, now time.Time) Decision {
	var g grounds
	for _, rule := range cleanupRules {
		g = append(g, rule(r, now)...)
	}
	if len(g) == 0 {
		g.add(true, Run, EvidenceFreshAndComplete, "every probe saw all that it looked for")
		g.add(r.Rebuild != "", Run, RegenerableByTool, "`%s` makes it again", r.Rebuild)
		g.add(true, Run, NoActiveUseObserved, "nothing was seen to use it")
	}
	return decide(g...)
}

// CleanupClass returns the name that a cleanup has for the route.
func (r Route) CleanupClass() string {
	switch r {
	case Run:
		return "AUTO_SAFE"
	case Deny:
		return "PROTECTED"
	}
	return "ASK"
}

// Codes returns the codes of the reasons for the route.
func (d Decision) Codes() (codes []string) {
	for _, reason := range d.Reasons() {
		codes = append(codes, reason.Code)
	}
	return codes
}

// CleanupToken is what consent to a cleanup is for: this resource, in this state, for these reasons.
func CleanupToken(r effect.Resource, d Decision) string {
	if r.Fingerprint == "" {
		return ""
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", r.Kind, r.Path, r.Fingerprint, d.Codes())))
}

type grounds []Reason

func (g *grounds) add(holds bool, route Route, code, format string, args ...any) {
	if holds {
		*g = append(*g, Reason{Route: route, Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

func unknownKind(r effect.Resource, _ time.Time) (g grounds) {
	g.add(r.Kind == "", Deny, UnknownResourceKind, "nothing proves that it is a tool's build output or cache")
	return g
}

func staleEvidence(r effect.Resource, now time.Time) (g grounds) {
	age, limit := now.Sub(r.Collected), cmp.Or(r.MaxAge, MaxEvidenceAge)
	g.add(age > limit, Hold, EvidenceStale, "it was looked at more than %v ago, which is the max_evidence_age", limit)
	g.add(age < 0, Hold, EvidenceStale, "the clock has gone back since it was looked at")
	return g
}

func incompleteEvidence(r effect.Resource, _ time.Time) (g grounds) {
	var failed, partial []string
	for _, probe := range r.Probes {
		if problem := probe.Name + ": " + probe.Detail; probe.Result == effect.Partial {
			partial = append(partial, problem)
		} else if probe.Result != effect.Observed {
			failed = append(failed, problem)
		}
	}
	g.add(len(failed) > 0, Hold, EvidenceProbeFailed, "a probe failed (%s)", strings.Join(failed, "; "))
	g.add(len(partial) > 0, Hold, EvidenceIncomplete, "not all of it could be seen (%s)", strings.Join(partial, "; "))
	g.add(len(r.Probes) == 0, Hold, EvidenceIncomplete, "no probe has looked at it")
	return g
}

func activeUse(r effect.Resource, _ time.Time) (g grounds) {
	users := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Use.OpenFiles, r.Use.Programs, r.Use.WorkingDirs))))
	g.add(len(users) > 0, Hold, ResourceInActiveUse, "it or its project is in use by %s", strings.Join(users, ", "))
	g.add(r.Use.DirtyWorktree, Hold, GitWorktreeDirty, "its repository has uncommitted changes")
	g.add(r.Use.LinkedWorktree && !r.Use.DirtyWorktree, Hold, GitWorktreeDirty, "it is in a linked git worktree")
	g.add(len(r.Use.Tools) > 0, Hold, OwningToolLive, "its tool is running: %s", strings.Join(r.Use.Tools, ", "))
	return g
}

func dependedOn(r effect.Resource, _ time.Time) (g grounds) {
	var broken effect.Tally
	for _, path := range r.Use.Dependents {
		broken.Add(path, 0)
	}
	names := slices.DeleteFunc([]string{broken.List(), r.Use.Hosts}, func(name string) bool { return name == "" })
	g.add(len(names) > 0, Hold, OthersDependOnIt, "what runs from it would break: %s", strings.Join(names, ", and "))
	return g
}

func costlyRebuild(r effect.Resource, _ time.Time) (g grounds) {
	p := r.Precious
	g.add(!r.Regenerable, Hold, RebuildCostHigh, "a rebuild may not bring back the same: %s", r.Lacks)
	g.add(p.Tracked.Files > 0, Hold, TrackedByGit, "git tracks files in it: %s", p.Tracked.List())
	g.add(p.Edited.Files > 0, Hold, EditedAfterInstall, "edits made after the install would be lost: %s", p.Edited.List())
	g.add(p.Foreign.Files > 0, Hold, ForeignFiles, "files that its tool doesn't make would be lost: %s", p.Foreign.List())
	return g
}
