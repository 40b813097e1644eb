package config

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

// Live is the last good version of a file that may change. It is safe for concurrent use.
type Live[T any] struct {
	path     string
	load     func(string) (T, error)
	complain func(error)

	mu    sync.Mutex
	value T
	// seen is the version that was last loaded or complained of.
	seen version
}

// A version is a file's text, or why it has none. Times and sizes won't do: an edit may change neither.
type version struct {
	text []byte
	err  error
}

func look(path string) (v version) {
	if info, err := os.Stat(path); err != nil {
		v.err = err
	} else if !info.Mode().IsRegular() || info.Size() > 2*maxFileSize {
		v.err = fmt.Errorf("%s is not a regular file of a size that can be read", path)
	} else {
		v.text, v.err = os.ReadFile(path)
	}
	return v
}

func (v version) same(other version) bool {
	return bytes.Equal(v.text, other.text) && fmt.Sprint(v.err) == fmt.Sprint(other.err)
}

// Watch loads a file, and fails if that does. Later failures go to complain, once for each bad version.
func Watch[T any](path string, load func(string) (T, error), complain func(error)) (*Live[T], error) {
	seen := look(path)
	value, err := load(path)
	if err != nil {
		return nil, err
	}
	return &Live[T]{path: path, load: load, complain: complain, value: value, seen: seen}, nil
}

// Get returns the file's contents now or, if they are bad, the last that were good.
func (l *Live[T]) Get() T {
	value, err := l.refresh()
	if err != nil && l.complain != nil {
		l.complain(err)
	}
	return value
}

func (l *Live[T]) refresh() (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := look(l.path)
	if now.same(l.seen) {
		return l.value, nil
	}
	value, err := l.value, now.err
	if err == nil && len(bytes.TrimSpace(now.text)) == 0 {
		err = fmt.Errorf("%s is empty, as if it were half saved", l.path)
	} else if err == nil {
		if value, err = l.load(l.path); !now.same(look(l.path)) {
			return l.value, nil // it is being written, so load may have read any part of it
		}
	}
	if l.seen = now; err == nil {
		l.value = value
	}
	return l.value, err
}
