//go:build !linux

package recorder

import (
	"io/fs"

	"backstay/internal/watch"
)

// Only Linux has a watch, so nothing here is ever called.
type (
	fileID  struct{ device uint64 }
	writers struct {
		theirs map[string]bool
		unsure bool
		skips  func(string) bool
	}
)

func idOf(fs.FileInfo) fileID { return fileID{} }
func namesOf(fs.FileInfo) int { return 1 }

func (*writers) follow(string)                   {}
func (*writers) expect(watch.Touch, fs.FileInfo) {}
func (*writers) isOpen(string)                   {}
func (*writers) unclosed() []string              { return nil }
func (*writers) catchUp()                        {}
func (*writers) stop()                           {}
