// Package resource is the seam for whatever can be saved before a change, and brought back after it.
//
// Every kind is taken back through a [Plan], and passes the suite in resourcetest. Files and the objects of an API are
// saved by whoever sees each change coming. Any other kind is a [Resource], and an entry has it saved as a whole.
package resource

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
)

// A Resource is one thing that a command may change, such as a database.
type Resource interface {
	// Check fails as Save would, and copies nothing.
	Check(context.Context) error
	// Save begins a record with the resource as it is now. What has not changed
	// since the latest record, which may be empty, need not be copied again.
	Save(ctx context.Context, latest Record) (Record, error)
	// Compare ends a record with the resource as it is now, and says what has changed.
	Compare(context.Context, Record) (Record, []Change, error)
	Reverter
}

// A Reverter knows the way back.
type Reverter interface {
	// Plan works out how to take back ended records, which are oldest first, and changes nothing.
	// The plan leaves what somebody has changed since, unless force is set.
	Plan(ctx context.Context, records []Record, force bool) (*Plan, error)
}

// A Kind is one sort of [Resource].
type Kind interface {
	// Name is the kind of its resources' addresses. It is part of the ledger's format.
	Name() string
	// Find returns the locators of the resources that a project names.
	Find(Project) []string
	// Open contacts nobody. A locator holds no secret, so credentials come from the project's and the user's files.
	Open(locator string, p Project, store Store) Resource
}

// A Server is a kind whose resources a program reaches by connecting to them.
type Server interface {
	Kind
	// Databases returns the locators of those at an address that the project's or the user's credentials can reach.
	// The address is "host:port" or a Unix socket's path.
	Databases(ctx context.Context, address string, p Project) ([]string, error)
}

// A Project is where a command runs.
type Project struct {
	Home string
	// Dirs are the command's folder and its workspace.
	Dirs []string
	// Env is the command's environment. It is known only before the command runs.
	Env []string
	// Passwords are those that the command itself gives, by the locators that they are for. They too are known only then.
	Passwords map[string]string
	// Connections is how many the command has made to the resource's server. It is zero unless a watch has counted them.
	Connections int
}

// Environ returns the command's environment or, once that is not known, this process's.
func (p Project) Environ() []string {
	if p.Env == nil {
		return os.Environ()
	}
	return p.Env
}

// Getenv looks a variable up in [Project.Environ].
func (p Project) Getenv(name string) string {
	for _, pair := range slices.Backward(p.Environ()) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// ErrElsewhere is returned for a resource that is not proved to be on this machine. It is never copied.
var ErrElsewhere = errors.New("it is not on this machine")

// ErrNotReady is returned for a server that listens, but is still starting.
var ErrNotReady = errors.New("its server is not ready yet")

// NeedsPassword is the error of a server that takes none of the passwords at hand. It says how to give one.
type NeedsPassword string

func (n NeedsPassword) Error() string { return string(n) }

// A Record is what was saved of a resource around one change.
type Record struct {
	// Identity is the same for all records of one resource, by whatever locator it was reached.
	Identity string `json:"identity,omitempty"`
	// Files are those in which the resource is kept, if an entry saves them too. It is then taken back only if they can't simply be.
	Files []string `json:"files,omitempty"`
	// Data is read only by its kind, and is part of the ledger's format.
	Data json.RawMessage `json:"data"`
	// Blobs is all that Data refers to. The store keeps it for as long as the record is kept.
	Blobs []Blob `json:"blobs,omitempty"`
	// Began and Ended are when it was saved and compared. Its entry sets them.
	Began time.Time `json:"began,omitzero"`
	Ended time.Time `json:"ended,omitzero"`
	// Claim is what its command says that it writes to. Its entry sets that too.
	Claim effect.Claim `json:"claim,omitzero"`
	// Parts, if set, are the only stretches of it that are its entry's.
	Parts []Record `json:"parts,omitempty"`
}

// Own returns what its entry is to take back.
func (r Record) Own() []Record {
	if r.Parts != nil {
		return r.Parts
	}
	return []Record{r}
}

// A Blob names some content in the store. Equal content has equal names.
type Blob struct {
	ID   string `json:"id"`
	Size int64  `json:"size"`
}

// A Store keeps what is too large or too private for the ledger.
type Store interface {
	// Put stores what write writes. That may begin a Copy, but only before it has written anything.
	Put(ctx context.Context, write func(io.Writer) error) (Blob, error)
	// Copy writes a blob to w. If it fails, what it wrote must not be used.
	Copy(w io.Writer, b Blob) error
}

// A Change is what happened to one part of a resource, such as a table.
type Change struct {
	// Name and What read as "shop.customers" and "3 rows deleted". Neither holds any of the content.
	Name string `json:"name"`
	What string `json:"what"`
	// Destroys is set if something that was there is lost or changed.
	Destroys bool `json:"destroys,omitempty"`
	// Shared is set if others were at work meanwhile, so that it may be theirs.
	Shared bool `json:"shared,omitempty"`
}

func (c Change) String() string { return c.Name + ": " + c.What }
