package effect

import "time"

// A Resource is build output or a cache, with all the evidence that was collected about it.
type Resource struct {
	// Kind is the name of its kind, or "" if it is not proved to be of any.
	Kind string `json:"kind"`
	// Path is absolute, with no symlink above its last name. What Docker keeps has a locator instead.
	Path string `json:"path"`
	// Rebuild is the command that makes it again, to be run in RebuildIn.
	// A global cache has no such folder: it fills again as its tool is used.
	Rebuild   string `json:"rebuild,omitempty"`
	RebuildIn string `json:"rebuild_in,omitempty"`
	// Regenerable is set if Rebuild would bring this very instance back. If not, Lacks says what is missing.
	Regenerable bool   `json:"regenerable"`
	Lacks       string `json:"lacks,omitempty"`

	// Bytes is what deleting it would free: allocated blocks, less those of files that also have a name outside it.
	Bytes int64 `json:"bytes"`
	// Files counts all that it holds but folders.
	Files int64 `json:"files"`
	// LastUsed is when a file in it was last written.
	LastUsed  time.Time `json:"last_used,omitzero"`
	Collected time.Time `json:"collected"`
	// MaxAge is how long after that the evidence is taken to hold, if that has been set.
	MaxAge time.Duration `json:"-"`

	Probes   []ProbeReport `json:"probes"`
	Use      Use           `json:"use,omitzero"`
	Precious Precious      `json:"precious,omitzero"`
	// Lost lists every file that Precious counts, by name. Only a look at one resource fills it in.
	Lost []LostFile `json:"lost,omitempty"`

	// Device and Inode are the top folder's. They are zero for a locator, and on Windows.
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
	// Fingerprint is a digest of its kind, path and identity, and of the metadata of all that it holds.
	Fingerprint string `json:"fingerprint"`
}

// The locators of what Docker keeps.
const (
	DockerBuildCache = "docker://build-cache"
	DockerImages     = "docker://images"
)

// A ProbeReport says how one look at a resource went.
type ProbeReport struct {
	Name   string `json:"name"`
	Result Probe  `json:"result"`
	Detail string `json:"detail,omitempty"`
}

// Use holds the signs that someone is at work on a resource. A process is named like "node (pid 41)".
type Use struct {
	// OpenFiles are the processes that have a file in it open or mapped.
	OpenFiles []string `json:"open_files,omitempty"`
	// Programs are those whose executable is in it.
	Programs []string `json:"programs,omitempty"`
	// WorkingDirs are those that work in it, or anywhere in its project.
	WorkingDirs []string `json:"working_dirs,omitempty"`
	// Tools are the processes of its own tool that are at work on it or its project.
	Tools []string `json:"tools,omitempty"`
	// Dependents are the projects that run from it and the links that lead into it, as far as they were found.
	Dependents []string `json:"dependents,omitempty"`
	// Hosts says what sort of project runs from it, if there may be any where no search looks.
	Hosts string `json:"hosts,omitempty"`
	// DirtyWorktree is set if its repository has changes that are not committed.
	DirtyWorktree bool `json:"dirty_worktree,omitempty"`
	// LinkedWorktree is set if it lies in a work tree made by `git worktree add`.
	LinkedWorktree bool `json:"linked_worktree,omitempty"`
}

// Precious is what a resource holds that its tool would not bring back. Names are relative to the resource.
type Precious struct {
	Tracked      Tally `json:"tracked,omitzero"`
	Repositories Tally `json:"repositories,omitzero"`
	InfraState   Tally `json:"infra_state,omitzero"`
	// Credentials leaves out the keys and certificates that a package came with.
	Credentials Tally `json:"credentials,omitzero"`
	// Edited files were written after the install, and Foreign ones are not of a sort that the tool makes.
	Edited  Tally `json:"edited,omitzero"`
	Foreign Tally `json:"foreign,omitzero"`
}

// A LostFile is one that no rebuild would bring back. Its name is relative to the resource.
type LostFile struct {
	Name string `json:"name"`
	// Why is added, edited, tracked, credential, state or repository.
	Why string `json:"why"`
}
