package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"backstay/internal/ledger"
)

// The calls folder pairs an agent's after-event with its entry. It is only a
// hint, which spares the after-event of a read-only command from opening the ledger.
const callDir = "calls"

func (g *Gate) callPath(call string) string {
	return filepath.Join(g.Paths.State, callDir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(call))))
}

// Expect notes that the end of an agent's call settles an entry.
func (g *Gate) Expect(call string, id ledger.EntryID) error {
	path := g.callPath(call)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(id.String()), 0o600)
}

// Expects reports whether an entry waits for the end of a call.
func (g *Gate) Expects(call string) bool {
	_, err := os.Stat(g.callPath(call))
	return err == nil
}

// SettleCall is Settle for the entry that was expected of a call, if there is one.
func (g *Gate) SettleCall(ctx context.Context, call string) (string, error) {
	text, err := os.ReadFile(g.callPath(call))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	id, ok := ledger.ParseEntryID(string(text))
	if err := os.Remove(g.callPath(call)); err != nil || !ok {
		return "", err
	}
	message, _, err := g.Settle(ctx, id)
	return message, err
}
