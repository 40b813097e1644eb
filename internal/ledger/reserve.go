package ledger

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"backstay/internal/durable"
)

// ReserveSize is room for a new ledger and some hundreds of records.
const ReserveSize = 2 << 20

// A Reserve is the folder of a ledger, in which a file takes up the room
// that the commands which free space will need when the disk is full.
type Reserve string

func (r Reserve) path() string { return filepath.Join(string(r), "reserve") }

func (r Reserve) exists() bool {
	_, err := os.Lstat(r.path())
	return err == nil
}

// Keep makes the file, if the disk has the free bytes to spare. All works without one.
func (r Reserve) Keep(free int64) {
	if !r.exists() && free > 4*ReserveSize {
		_ = durable.WriteFile(r.path(), Noise(ReserveSize), 0o600)
	}
}

// Release gives the room up, and reports whether there was any.
func (r Reserve) Release() bool { return os.Remove(r.path()) == nil }

// Noise takes its full size on a filesystem that compresses.
func Noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}
