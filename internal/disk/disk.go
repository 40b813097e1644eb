// Package disk frees space through the gate's own pipeline. The scan brings
// evidence, policy decides and approves, and nothing is deleted until a second
// look has shown the same.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"backstay/internal/config"
	"backstay/internal/disk/scan"
	"backstay/internal/effect"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/queue"
)

// Options say whose disk is cleaned, and who is told.
type Options struct {
	// State is the folder of the ledger.
	State string
	Scan  scan.Options
	// Settings, if set, says where the config is.
	Settings config.Paths
	// Observe, if set, hears of each cleanup as it ends.
	Observe func(ledger.Cleanup)
}

// A Cleaner opens nothing until it is needed. It is not safe for concurrent use.
type Cleaner struct {
	options Options
	journal journal
	inspect func(ctx context.Context, path string) (effect.Resource, error)
}

// New returns a cleaner, which must be closed.
func New(options Options) *Cleaner {
	return &Cleaner{options: options, journal: journal{dir: options.State}, inspect: func(ctx context.Context, path string) (effect.Resource, error) {
		r, err := scan.Inspect(ctx, path, options.Scan)
		return withMaxAge(r, options.Settings.EvidenceAges()), err
	}}
}

// withMaxAge says how long a resource's evidence holds. A setting that can't be read might have been a stricter one.
func withMaxAge(r effect.Resource, ageAt func(path string) (time.Duration, error)) effect.Resource {
	var err error
	if r.MaxAge, err = ageAt(r.Path); err != nil {
		r.Probes = append(r.Probes, effect.ProbeReport{Name: "settings", Result: effect.Failed, Detail: err.Error()})
	}
	return r
}

// Close releases the ledger.
func (c *Cleaner) Close() { c.journal.close() }

// A Candidate is a resource with policy's decision on it. The exported fields only show that decision.
type Candidate struct {
	effect.Resource
	Class   string          `json:"class"`
	Reasons []policy.Reason `json:"reasons"`
	Token   string          `json:"fingerprint_token"`
	Action  ActionID        `json:"action_id,omitempty"`

	decision policy.Decision
}

func judge(r effect.Resource) Candidate {
	d := policy.Classify(r, time.Now())
	c := Candidate{Resource: r, Class: d.Route().CleanupClass(), Reasons: d.Reasons(), Token: policy.CleanupToken(r, d), decision: d}
	if p, err := planFor(r, d); err == nil && d.Route() != policy.Deny {
		c.Action = p.id()
	}
	return c
}

// Route returns the route that the class stands for.
func (c Candidate) Route() policy.Route { return c.decision.Route() }

// A Survey is all that was found, largest first.
type Survey struct {
	Candidates []Candidate  `json:"resources"`
	Unread     effect.Tally `json:"unread,omitzero"`
}

// Survey finds and classifies what is below dirs. It changes nothing.
func (c *Cleaner) Survey(ctx context.Context, dirs []string) (Survey, error) {
	found, err := scan.Find(ctx, dirs, c.options.Scan)
	survey := Survey{Candidates: make([]Candidate, len(found.Resources)), Unread: found.Unread}
	ages := c.options.Settings.EvidenceAges()
	for i, r := range found.Resources {
		survey.Candidates[i] = judge(withMaxAge(r, ages))
	}
	return survey, err
}

// Explain classifies one path. It changes nothing.
func (c *Cleaner) Explain(ctx context.Context, path string) (Candidate, error) {
	r, err := c.inspect(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is nothing at %s; `backstay disk scan` lists what there is", path)
	}
	return judge(r), err
}

// Dirs makes the folders to search absolute, and checks them. With none, it is the home folder.
func (c *Cleaner) Dirs(names []string) (dirs []string, err error) {
	if len(names) == 0 {
		names = []string{c.options.Scan.Home}
	}
	for _, name := range names {
		dir, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%q is not a folder that can be searched", name)
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

// Present returns those of dirs that still exist.
func Present(dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		_, err := os.Stat(dir)
		return err != nil
	})
}

// Audit logs an event, now or as soon as there is room.
func (c *Cleaner) Audit(ctx context.Context, e queue.Event) error {
	return c.journal.write(ctx, func(ctx context.Context, l *ledger.Ledger) error { return l.Audit(ctx, e) })
}
