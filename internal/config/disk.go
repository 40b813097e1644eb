package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"backstay/internal/policy"
)

// Disk is the settings of cleanups.
type Disk struct {
	// MaxEvidenceAge is zero if it is not set.
	MaxEvidenceAge time.Duration
}

func (d *Disk) keys() keys {
	return keys{"max_evidence_age": parsed(&d.MaxEvidenceAge, parseEvidenceAge)}
}

func parseEvidenceAge(text string) (time.Duration, error) {
	age, err := ParseDuration(text)
	if err == nil && (age < Duration(time.Second) || age > Duration(time.Hour)) {
		err = fmt.Errorf("max_evidence_age must be from 1s to 1h, not %s", text)
	}
	return time.Duration(age), err
}

// EvidenceAges returns a function that says how long evidence about a path holds: as long as the user's config says,
// or less if the file of a project around it says so. It reads each file once, and is not safe for concurrent use.
func (p Paths) EvidenceAges() func(path string) (time.Duration, error) {
	type answer struct {
		age time.Duration
		err error
	}
	users := answer{age: policy.MaxEvidenceAge}
	if p.Config != "" {
		settings, err := Load(p)
		users = answer{cmp.Or(settings.Disk.MaxEvidenceAge, users.age), err}
	}
	known := map[string]answer{}
	var within func(dir string) answer
	within = func(dir string) answer {
		if !filepath.IsAbs(dir) || dir == filepath.Dir(dir) {
			return users
		}
		a, ok := known[dir]
		if !ok {
			a = within(filepath.Dir(dir))
			project, err := readProject(dir, p.Home)
			a = answer{min(a.age, cmp.Or(project.disk.MaxEvidenceAge, a.age)), cmp.Or(a.err, err)}
			known[dir] = a
		}
		return a
	}
	return func(path string) (time.Duration, error) {
		a := within(filepath.Dir(path))
		return a.age, a.err
	}
}
