package scan

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// A digest is the sum of the hashes of files' metadata, so the order in which
// they are met doesn't matter. It shows accidents; it is no defence against a forger.
type digest [4]uint64

func (d *digest) add(rel string, info stat) {
	record := make([]byte, 0, 256)
	for _, n := range [...]int64{int64(info.inode), int64(info.mode), info.size, info.written, info.changed} {
		record = binary.LittleEndian.AppendUint64(record, uint64(n))
	}
	hash := sha256.Sum256(append(record, rel...))
	for i := range d {
		d[i] += binary.LittleEndian.Uint64(hash[8*i:])
	}
}

func (d *digest) merge(other digest) {
	for i := range d {
		d[i] += other[i]
	}
}

// fingerprint is short enough to type back as consent.
func fingerprint(parts ...any) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return hex.EncodeToString(hash[:16])
}
