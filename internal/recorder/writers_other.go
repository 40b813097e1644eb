//go:build !linux

package recorder

import (
	"io/fs"
	"time"
)

// Only Linux has a watch, so nothing here is ever called.
type (
	fileID  struct{ device uint64 }
	writers struct{ suspects }
)

func idOf(fs.FileInfo) fileID              { return fileID{} }
func changedAt(info fs.FileInfo) time.Time { return info.ModTime() }
func namesOf(fs.FileInfo) int              { return 1 }

func (*writers) expectTwins(fs.FileInfo, ...string) {}
func (*writers) expect(call)                        {}
func (*writers) inspect(string, fs.FileInfo)        {}
func (*writers) inspectBelow(string)                {}
func (*writers) inspectAll()                        {}
func (*writers) isOpen(string)                      {}
func (*writers) unclosed() []string                 { return nil }
func (*writers) isActive() bool                     { return false }
func (*writers) catchUp()                           {}
func (*writers) stop()                              {}
