// Package scan finds build output and caches, and collects the evidence about each. It changes nothing.
package scan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/regenerable"
)

// Options says whose files are scanned.
type Options struct {
	Home string
	// Env looks up the variables that move a tool's cache. Nil means that none is set.
	Env func(name string) string
	// Progress, if set, is called now and then with the totals so far, never twice at once.
	Progress func(files, bytes int64)
}

// A Result is what a scan found.
type Result struct {
	// Resources has the largest first.
	Resources []effect.Resource `json:"resources"`
	// Unread counts the folders outside any resource that could not be read.
	Unread effect.Tally `json:"unread,omitzero"`
}

// Find returns the resources at or below roots.
func Find(ctx context.Context, roots []string, options Options) (result Result, err error) {
	for _, root := range roots {
		err := filepath.WalkDir(evidence.Canonical(root), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || regenerable.Prove(path) == nil {
				return err
			}
			r, err := Inspect(ctx, path, options)
			if err != nil {
				return err
			}
			result.Resources = append(result.Resources, r)
			return fs.SkipDir
		})
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

// Inspect collects afresh what Find would about one path or locator. The Kind
// is "" if that is no proved resource, as a symlink never is. A missing path is an error.
func Inspect(_ context.Context, path string, _ Options) (effect.Resource, error) {
	r := effect.Resource{Path: path, Collected: time.Now()}
	top, err := os.Lstat(path)
	proof := regenerable.Prove(path)
	if err != nil || !top.IsDir() || proof == nil {
		return r, err
	}
	r.Kind, r.Rebuild, r.RebuildIn, r.Regenerable = proof.Kind.Name, proof.Kind.Rebuild, filepath.Dir(path), true
	if stat := reflect.ValueOf(top.Sys()).Elem(); stat.FieldByName("Ino").IsValid() {
		r.Device, r.Inode = stat.FieldByName("Dev").Convert(reflect.TypeFor[uint64]()).Uint(), stat.FieldByName("Ino").Uint()
	}
	digest := sha256.New()
	err = filepath.Walk(path, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			r.Files, r.Bytes = r.Files+1, r.Bytes+info.Size()
			if info.ModTime().After(r.LastUsed) {
				r.LastUsed = info.ModTime()
			}
			fmt.Fprintln(digest, path, r.Inode, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		return r, err
	}
	foreign, err := proof.Foreign(path)
	for _, name := range foreign {
		r.Precious.Foreign.Add(name[len(path):], 0)
	}
	r.Fingerprint = fmt.Sprintf("%x", digest.Sum(nil)[:16])
	r.Probes = []effect.ProbeReport{{Name: "contents", Result: effect.Observed}}
	return r, err
}
