// Package effect is the vocabulary that the pipeline shares: what a request
// would do, to which target, and what was seen there.
package effect

import (
	"iter"
	"path/filepath"
	"strings"
)

// Kind says what an effect does to its target. Reading has no kind: a request
// that only reads has no effects.
type Kind string

// Effects on files.
const (
	Create    Kind = "create"    // makes a path, or adds to one; loses nothing
	Move      Kind = "move"      // gives the target another name; loses nothing
	Alter     Kind = "alter"     // changes modes or owners, not content
	Overwrite Kind = "overwrite" // replaces content
	Delete    Kind = "delete"    // removes or discards the target and all below it
	Named     Kind = "named"     // is handed to a program that may do anything with it
	Unknown   Kind = "unknown"   // runs code that we can't read, with the target as its directory
)

// Effects that no checkpoint can take back.
const (
	RemoteAdd      Kind = "remote-add"      // adds to another system; loses nothing
	RemoteChange   Kind = "remote-change"   // changes another system in a way that a rollback could reverse
	RemoteDestroy  Kind = "remote-destroy"  // destroys, replaces or publishes for good
	MachineChange  Kind = "machine-change"  // changes a service, the firewall, cron and the like
	MachineDestroy Kind = "machine-destroy" // wipes a disk, removes an account, powers off
	RunDownload    Kind = "run-download"    // runs code straight from the network
	SendCredential Kind = "send-credential" // sends a credential file away
	Operate        Kind = "operate"         // uses one of Backstay's operator commands
)

// What matters only where Backstay is a security boundary, and so can't assume good faith.
const (
	Unlisted Kind = "unlisted" // starts a program that the catalog doesn't have
	Carrier  Kind = "carrier"  // starts a tool whose effects are set by files in its directory
	Doubtful Kind = "doubtful" // starts a program that may do more than the catalog takes it to
	Tampered Kind = "tampered" // could make even a program that an operator trusts do something else
)

// OnFiles reports whether effects of this kind have a path as their target.
func (k Kind) OnFiles() bool {
	switch k {
	case Create, Move, Alter, Overwrite, Delete, Named, Unknown:
		return true
	}
	return false
}

// Destroys reports whether effects of this kind are known to lose file content.
func (k Kind) Destroys() bool { return k == Overwrite || k == Delete }

// An Effect is one thing that a request would do to one target.
type Effect struct {
	Kind   Kind   `json:"kind"`
	Target Target `json:"target,omitzero"`
	// Command is the simple command that has the effect, for messages.
	Command string `json:"command,omitempty"`
	// Summary completes "COMMAND would ...". File effects leave it empty:
	// their message comes from what is really there.
	Summary string `json:"summary,omitempty"`
	// Detail is an optional second line, such as the names of what would be lost.
	Detail string `json:"detail,omitempty"`
	// Elevated is set behind sudo and its like.
	Elevated bool `json:"elevated,omitempty"`
	// Narrow is set if it destroys only what the command picks out by name, such as one row.
	Narrow bool `json:"narrow,omitempty"`
	// IfRemote is set if the effect matters only where its address turns out to lead away from this machine.
	IfRemote bool `json:"if_remote,omitempty"`
	// Thing is what it acts on, if a run can own that. IfTheirs is set if it matters only once that is found to be somebody else's.
	Thing    Thing `json:"-"`
	IfTheirs bool  `json:"-"`
	// PutBack is set for a file that the request's rollback is to restore.
	PutBack bool `json:"put_back,omitempty"`
	// Lifeline is set when the change could cut the way by which it would be checked or rolled back: sshd,
	// the network, an account. IfOnline is set if it could cut only a way that leads over the network, as a firewall can.
	Lifeline bool `json:"lifeline,omitempty"`
	IfOnline bool `json:"if_online,omitempty"`
	// Elsewhere is set if it happens on another host, or in a container.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Push is set if a git remote must be asked what the effect would lose.
	Push Push `json:"-"`
}

// Extent says how exactly a target is known.
type Extent string

// The extents.
const (
	Exact      Extent = ""           // Path itself, and all below it
	Within     Extent = "within"     // those names below Path that pass Only
	Unresolved Extent = "unresolved" // could not be worked out; below Path, if that is set
)

// An Address names a resource that is not a file. Its locator is read by its kind, and holds no secret.
type Address struct {
	Kind    string `json:"kind"`
	Locator string `json:"locator"`
}

// The kinds of address that the catalog gives.
const (
	MySQL      = "mysql"
	PostgreSQL = "postgres"
	Redis      = "redis"
	SQLite     = "sqlite"
)

// A Target is what an effect reaches: some files, or else the resource at an address.
type Target struct {
	// Address is set only if the effect is known to stay within that resource. If that is kept in files, Path is set too.
	Address Address `json:"address,omitzero"`
	// Password is the one that the command gives for that resource.
	Password Password `json:"-"`
	// Path is absolute, with the symlinks that the command would follow resolved.
	Path   string `json:"path,omitempty"`
	Extent Extent `json:"extent,omitempty"`
	Only   Filter `json:"only,omitzero"`
	// Text is how the command spelled an unresolved target.
	Text string `json:"text,omitempty"`
}

// A Password is never printed, and never stored.
type Password string

func (Password) String() string { return "" }

// GobEncode keeps it out of a watch's order, which may wait in a file.
func (Password) GobEncode() ([]byte, error) { return nil, nil }

// GobDecode reads that nothing.
func (*Password) GobDecode([]byte) error { return nil }

// A Filter narrows a target to some of the files below it. The zero value passes all.
type Filter struct {
	Git GitSet `json:"git,omitempty"`
	// Name is a pattern, as for filepath.Match, that a file or a folder above it must match.
	Name string `json:"name,omitempty"`
}

// GitSet is a set of the classes into which git sorts a repository's files.
type GitSet uint8

// The classes. The zero GitSet stands for all of them.
const (
	Tracked   GitSet = 1 << iota // in the index or in HEAD
	Untracked                    // neither tracked nor ignored
	Ignored                      // untracked, and matched by an ignore rule
	GitDir                       // git's own: refs, index, stashes, config, objects
)

// Overlaps reports whether the target may reach path or something below it,
// going by names alone.
func (t Target) Overlaps(path string) bool {
	return t.Path != "" && (Inside(path, t.Path) || Inside(t.Path, path))
}

// MatchesName reports whether path, which lies below the target, passes its name filter.
func (t Target) MatchesName(path string) bool {
	if t.Only.Name == "" {
		return true
	}
	for ; Inside(path, t.Path); path = filepath.Dir(path) {
		if ok, err := filepath.Match(t.Only.Name, filepath.Base(path)); ok || err != nil {
			return true
		}
		if path == t.Path {
			break
		}
	}
	return false
}

// Inside reports whether path is dir or lies below it. Both must be clean.
func Inside(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	if !ok || dir == "" {
		return false
	}
	return rest == "" || rest[0] == filepath.Separator || dir[len(dir)-1] == filepath.Separator
}

// Parent is filepath.Dir for a clean path. It doesn't clean it again, which a climb up a deep tree would do at each step.
func Parent(path string) string {
	if at := strings.LastIndexByte(path, filepath.Separator); at > len(filepath.VolumeName(path)) {
		return path[:at]
	}
	return filepath.Dir(path)
}

// Climb yields a clean path and then each folder above it, short of the root.
func Climb(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at, above := path, Parent(path); at != above; at, above = above, Parent(above) {
			if !yield(at) {
				return
			}
		}
	}
}
