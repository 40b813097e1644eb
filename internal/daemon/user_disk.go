package daemon

import (
	"cmp"
	"strings"

	"backstay/internal/api"
	"backstay/internal/disk"
	"backstay/internal/disk/scan"
	"backstay/internal/llm"
	"backstay/internal/policy"
	"backstay/internal/userapi"
	"backstay/internal/wire"
)

// environment is a caller's, in place of the daemon's own.
type environment []string

func (e environment) get(name string) string {
	for _, pair := range e {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (t User) cleaner(env environment) *disk.Cleaner {
	return disk.New(disk.Options{State: t.dir(), Settings: t.Examiner.Paths, Scan: scan.Options{Home: t.Examiner.Paths.Home, Env: env.get}})
}

func (t User) diskStatus(c request, s userapi.Search) (_ any, err error) {
	cleaner := t.cleaner(s.Env)
	defer cleaner.Close()
	status := userapi.DiskStatus{Model: environment(s.Env).get(llm.URLVariable) != ""}
	if len(s.Dirs) == 0 {
		s.Dirs = []string{t.Examiner.Paths.Home}
	}
	if status.Disks, err = disk.Measure(disk.Present(s.Dirs)...); err != nil {
		return nil, err
	}
	if status.History, err = cleaner.History(c.ctx, cmp.Or(api.Number(c.http, "limit"), 20)); err != nil {
		return nil, err
	}
	status.Autopilot, err = cleaner.Autopilot(c.ctx)
	return status, err
}

func (t User) survey(c request, s userapi.Search) (disk.Survey, error) {
	cleaner := t.cleaner(s.Env)
	defer cleaner.Close()
	dirs, err := cleaner.Dirs(s.Dirs)
	if err != nil {
		return disk.Survey{}, wire.Refuse(wire.Invalid, "%v", err)
	}
	return cleaner.Survey(c.ctx, dirs)
}

func (t User) diskScan(c request, s userapi.Search) (any, error) { return t.survey(c, s) }

func (t User) diskPlan(c request, s userapi.Search) (any, error) {
	model, err := llm.FromEnv(environment(s.Env).get)
	if model == nil {
		return nil, cmp.Or(err, wire.Refuse(wire.Invalid, "no model is set up; set %s and %s", llm.URLVariable, llm.ModelVariable))
	}
	survey, err := t.survey(c, s)
	if err != nil {
		return nil, err
	}
	return disk.Propose(c.ctx, model, survey.Candidates)
}

func (t User) diskFreeing(c request, f userapi.Freeing) (any, error) {
	cleaner := t.cleaner(f.Env)
	defer cleaner.Close()
	dirs, err := cleaner.Dirs(f.Dirs)
	if err != nil {
		return nil, wire.Refuse(wire.Invalid, "%v", err)
	}
	return cleaner.Free(c.ctx, disk.Goal{Amount: f.Amount, Dirs: dirs, DryRun: true})
}

// diskFinish chooses nothing, as every run begins with the leftovers.
func (t User) diskFinish(c request, _ none) (any, error) {
	cleaner := t.cleaner(nil)
	defer cleaner.Close()
	return cleaner.Execute(c.ctx, "ui")
}

func (t User) diskExplain(c request, r userapi.Cleaning) (any, error) {
	cleaner := t.cleaner(r.Env)
	defer cleaner.Close()
	found, err := cleaner.Explain(c.ctx, r.Path)
	if err != nil {
		return nil, wire.Refuse(wire.Conflict, "%v", err)
	}
	return found, nil
}

// diskClean wants the token even of what needs no consent, as the caller chose it by what they saw.
func (t User) diskClean(c request, r userapi.Cleaning) (any, error) {
	cleaner := t.cleaner(r.Env)
	defer cleaner.Close()
	found, err := cleaner.Explain(c.ctx, r.Path)
	if err != nil {
		return nil, wire.Refuse(wire.Conflict, "nothing was deleted: %v", err)
	}
	if found.Token != r.Fingerprint {
		return nil, wire.Refuse(wire.Conflict, "nothing was deleted: %s is not as you were shown it; look at it again", found.Path)
	}
	report, err := cleaner.Execute(c.ctx, "ui", disk.Choice{Candidate: found, Consent: &policy.Consent{Fingerprint: r.Fingerprint}})
	if err != nil || report.Stopped != "" {
		return nil, cmp.Or(err, c.ctx.Err())
	}
	return report.Cleanups[len(report.Cleanups)-1], nil // any before it are leftovers
}
