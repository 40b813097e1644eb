package history

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"backstay/internal/ledger"
)

// An Order tells a watch what it is for.
type Order struct {
	// Entry is the command's. If it has no ID, it is begun when there is something to save. Places are those from which it is found.
	Entry  ledger.Entry
	Places []string
	// Unsaved are the paths and locators that a person has agreed may change though they can't be saved.
	Unsaved []string
	// Protected are the files, beside Backstay's own, that no program may take away.
	Protected []string
	// NeedsLogin says that the command is known to change a database, and so will show its watch how to log in there.
	NeedsLogin bool
	// Pending are databases that the command names, and that the watch must save before it reaches them.
	Pending []ledger.Saved
	// Optional says that the entry has a checkpoint, so that the command can do without its watch.
	Optional bool
	// Linger is how long the command's end waits for the processes that outlive it.
	Linger time.Duration
	// Announce asks for the message that tells what was kept.
	Announce bool
	// Outputs are the files, empty so far, to which the command's caller sends its output. Writing to them is not its work.
	Outputs []string
}

// Encode returns the order in a form that keeps paths which are not UTF-8.
func (o Order) Encode() []byte {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(o) // it is plain data
	return data.Bytes()
}

// DecodeOrder reads what [Order.Encode] wrote.
func DecodeOrder(data []byte) (o Order, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&o)
	return o, err
}

// The orders folder is how a hook's order reaches the shell that an agent then starts, which is told only the command.
// A file in it is named for the command, the session and the entry.
const orderDir = "orders"

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// gist is the same for a line however an agent quotes it again, and wherever it redirects the input.
func gist(line string) string {
	letters := strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return c
		}
		return -1
	}, line)
	return digest(strings.ReplaceAll(letters, "devnull", ""))
}

// LeaveOrder leaves the order of a line for its shell to claim.
func (a Archive) LeaveOrder(line string, o Order) error {
	dir := filepath.Join(a.Paths.State, orderDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s %s %019d", gist(line), digest(o.Entry.Session), o.Entry.ID)), o.Encode(), 0o600)
}

// orders returns the names of the orders that wait and match, newest first. A command that was refused leaves its own behind.
func (a Archive) orders(matches func(gist, session string, id ledger.EntryID) bool) (paths []string, err error) {
	dir := filepath.Join(a.Paths.State, orderDir)
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range slices.Backward(files) {
		var gist, session string
		var id ledger.EntryID
		if _, err := fmt.Sscanf(file.Name(), "%s %s %d", &gist, &session, &id); err == nil && matches(gist, session, id) {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths, err
}

// HasOrders is false if it is certain that none waits.
func (a Archive) HasOrders() bool {
	paths, err := a.orders(func(string, string, ledger.EntryID) bool { return true })
	return len(paths) > 0 || err != nil
}

// HasOrder is [Archive.HasOrders] for one line.
func (a Archive) HasOrder(line string) bool {
	paths, err := a.ordersFor(line)
	return len(paths) > 0 || err != nil
}

func (a Archive) ordersFor(line string) ([]string, error) {
	wanted := gist(line)
	return a.orders(func(gist, _ string, _ ledger.EntryID) bool { return gist == wanted })
}

// ClaimOrder takes the order that was left for a line, or for the ID of a call, if there is one. That of the same session comes first.
func (a Archive) ClaimOrder(line, session string) (*Order, error) {
	own := digest(session)
	paths, err := a.ordersFor(line)
	isOthers := func(path string) bool { return !strings.Contains(filepath.Base(path), own) }
	for _, path := range slices.Concat(slices.DeleteFunc(slices.Clone(paths), isOthers), paths) {
		if o, err := takeOrder(path); !errors.Is(err, fs.ErrNotExist) { // or else the same line was started twice at once
			if err == nil {
				err = a.Expect(claimOf(o.Entry.ID), o.Entry.ID, false)
			}
			return &o, err
		}
	}
	return nil, err
}

// claimOf names the note that an entry has a watch, which alone may end it: the command can outlast its call.
func claimOf(id ledger.EntryID) string { return "claimed " + id.String() }

func takeOrder(path string) (Order, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Order{}, err
	}
	o, err := DecodeOrder(data)
	return o, errors.Join(err, os.Remove(path))
}

// DropCheckpoint has an entry keep only what its watch saves, so that undo leaves alone what others change meanwhile.
func (a Archive) DropCheckpoint(ctx context.Context, id ledger.EntryID) error {
	l, err := ledger.Open(ctx, a.Paths.Ledger())
	if err != nil {
		return err
	}
	defer l.Close()
	return l.Extend(ctx, id, "")
}

// AwaitsShell reports whether an order waits that may be for a line of this session, if the agent has changed that past knowing.
func (a Archive) AwaitsShell(session string) bool {
	own := digest(session)
	paths, err := a.orders(func(string, string, ledger.EntryID) bool { return true })
	return err != nil || slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return strings.Contains(filepath.Base(path), own) || err == nil && time.Since(info.ModTime()) < time.Minute
	})
}

// Watchable reports whether a session's commands have all reached their watches so far.
func (a Archive) Watchable(session string) bool { return !a.Expects("unwatched " + digest(session)) }

// noteUnclaimed gives up watching a session if a call of it has ended with its order unclaimed, and returns what to tell the user.
func (a Archive) noteUnclaimed(ended ledger.EntryID) (message string, err error) {
	paths, err := a.orders(func(_, _ string, id ledger.EntryID) bool { return id == ended })
	if len(paths) == 0 {
		return "", err
	}
	o, err := takeOrder(paths[0])
	if o.Optional {
		return "", err
	}
	return "this command did not reach its watch, so from now on this session's commands get a checkpoint first. ", errors.Join(err, a.GiveUpWatching(&o))
}

// GiveUpWatching has the later commands of an order's session checkpointed. Without an order, the end of the call does that.
func (a Archive) GiveUpWatching(o *Order) error {
	if o == nil {
		return nil
	}
	return a.Expect("unwatched "+digest(o.Entry.Session), 0, false)
}

// HandOrderOn gives a claimed order's entry to the watch that this process is in. That one ends no entry but its own, so the next hook must.
func (a Archive) HandOrderOn(o *Order) error {
	TellWatcher(a.Paths, JoinEntry, o.Entry.ID)
	return os.Remove(a.callPath(claimOf(o.Entry.ID)))
}
