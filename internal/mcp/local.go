package mcp

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"backstay/internal/app"
	"backstay/internal/disk"
	"backstay/internal/disk/scan"
	"backstay/internal/effect"
	"backstay/internal/examine"
	"backstay/internal/gate"
	"backstay/internal/history"
	"backstay/internal/policy"
	"backstay/internal/watch"
)

type explanation struct {
	policy.Ruling
	Effects []effect.Finding `json:"effects"`
}

func (s Server) explain(ctx context.Context, in command) (_ explanation, err error) {
	if err := in.check(); err != nil {
		return explanation{}, err
	}
	request := examine.Request{Line: in.Line, Argv: in.Argv, Watched: watch.Available()}
	if request.Dir, request.Env, err = s.enter(in.place); err != nil {
		return explanation{}, err
	}
	d := app.New(gate.Options{Authority: gate.UserAuthority(s.Gate.Paths)}, nil)
	defer d.Close()
	verdict := d.For(gate.Self()).Explain(ctx, s.Gate, request)
	return explanation{verdict.Decision.Ruling(), append([]effect.Finding{}, verdict.Findings...)}, nil
}

type logInput struct {
	Limit int `json:"limit,omitempty" jsonschema:"the most entries to list, up to 200; 20 by default"`
	place
}

func (s Server) log(ctx context.Context, in logInput) (history.Journal, error) {
	const usual, most = 20, 200
	if in.Limit < 0 || in.Limit > most {
		return history.Journal{}, fmt.Errorf("limit must be from 1 to %d", most)
	}
	dir, _, err := s.enter(in.place)
	if err != nil {
		return history.Journal{}, err
	}
	h, err := s.Gate.History(ctx, dir)
	if err != nil {
		return history.Journal{}, err
	}
	defer h.Close()
	return h.Journal(ctx, history.Search{Limit: cmp.Or(in.Limit, usual)})
}

// diskScan lists the largest resources only: a home folder can have thousands.
func (s Server) diskScan(ctx context.Context, in place) (disk.Survey, error) {
	const most = 100
	dir, _, err := s.enter(in)
	if err != nil {
		return disk.Survey{}, err
	}
	cleaner := disk.New(disk.Options{State: s.Gate.Paths.State, Settings: s.Gate.Paths, Scan: scan.Options{Home: s.Gate.Paths.Home, Env: os.Getenv}})
	defer cleaner.Close()
	survey, err := cleaner.Survey(ctx, []string{dir})
	survey.Candidates = survey.Candidates[:min(len(survey.Candidates), most)]
	return survey, err
}
