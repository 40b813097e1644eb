package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/text"
)

const pollInterval = 5 * time.Second

// A status is all that the tray shows. What could not be learned is never shown as calm.
type status struct {
	waiting  int
	pressure policy.Pressure
	percent  float64
	// unsure is set if waiting is not known.
	unsure bool

	waitingLine, diskLine string
}

// summary has no text but our own, as a tooltip may be read as markup.
func (s status) summary() string {
	if s.unsure {
		return "Backstay is not answering"
	}
	return "Backstay: " + strings.ToLower(s.waitingLine)
}

// label fits a line to a menu, in which one character would otherwise mark a shortcut.
func label(line, goos string) string {
	const width = 100
	if runes := []rune(line); len(runes) > width {
		line = string(runes[:width]) + "…"
	}
	switch line = text.Visible(line); goos {
	case "darwin":
		return line
	case "windows":
		return strings.ReplaceAll(line, "&", "&&")
	}
	return strings.ReplaceAll(line, "_", "__")
}

// watch calls show with the first status and with each that differs, until the context ends.
func (b backstay) watch(ctx context.Context, show func(status)) {
	var shown status
	for ctx.Err() == nil {
		if now := readStatus(func(into any, args ...string) error { return b.ask(ctx, into, args) }); now != shown {
			shown = now
			show(now)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

func (b backstay) ask(ctx context.Context, into any, args []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	answer, err := b.output(ctx, append(args, "--json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// An asker decodes the JSON of a backstay command.
type asker func(into any, args ...string) error

func readStatus(ask asker) (s status) {
	var err error
	switch s.waiting, err = countWaiting(ask); {
	case err != nil:
		s.unsure, s.waitingLine = true, "Can't tell what is waiting: "+err.Error()
	case s.waiting == 0:
		s.waitingLine = "Nothing is waiting"
	default:
		s.waitingLine = effect.Count(s.waiting, "decision") + " waiting"
	}

	var report struct {
		Disks [1]struct { // that of the home folder
			Free     int64           `json:"free_bytes"`
			Percent  float64         `json:"used_percent"`
			Pressure policy.Pressure `json:"pressure"`
		}
	}
	if err := ask(&report, "disk", "status"); err != nil {
		s.diskLine = "Can't measure the disk: " + err.Error()
		return s
	}
	disk := report.Disks[0]
	s.pressure, s.percent = disk.Pressure, math.Floor(disk.Percent)
	s.diskLine = fmt.Sprintf("Disk: %s, %.0f%% used, %s free", s.pressure, s.percent, effect.Size(disk.Free))
	return s
}

// countWaiting leaves out what is open but no longer a person's to decide, such as an approved hold or an active grant.
func countWaiting(ask asker) (count int, err error) {
	var open struct{ Requests, Provisionals []struct{ State string } }
	if err := ask(&open, "access", "list"); err != nil {
		return 0, err
	}
	if err := ask(&open, "provisionals"); err != nil {
		return 0, err
	}
	for _, request := range open.Requests {
		if request.State == "pending" {
			count++
		}
	}
	for _, p := range open.Provisionals {
		if slices.Contains([]string{"armed", "needs_operator", "revert_failed"}, p.State) {
			count++
		}
	}
	return count, nil
}
