package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"backstay/internal/disk"
	"backstay/internal/disk/scan"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/queue"
)

const (
	pressureInterval = 2 * time.Second
	// autopilotRest is the time between runs while pressure doesn't rise. The budgets are for one run, and would mean little without it.
	autopilotRest = time.Hour
)

// A gauge remembers the level of pressure that was last announced.
type gauge struct{ level policy.Pressure }

// rises lets the level fall only once the disk is well below it, so that one that hovers at a threshold is announced once.
func (g *gauge) rises(percent float64) bool {
	const slack = 2 // percent
	level := policy.PressureAt(percent)
	rose := level > g.level
	g.level = max(level, min(g.level, policy.PressureAt(percent+slack)))
	return rose
}

// announce tells of pressure even if the ledger can't take the event.
func announce(ctx context.Context, cleaner *disk.Cleaner, s disk.Space, log *slog.Logger, tell func(queue.Event)) {
	e := queue.Event{Time: time.Now(), Name: "disk.pressure", Dir: s.Dir, Detail: fmt.Sprintf("%s: %s", s.Pressure, s)}
	if err := cleaner.Audit(ctx, e); err != nil {
		log.Warn("could not log the disk's pressure", "error", err)
	}
	tell(e)
}

// everyInterval calls look now and then, until the context ends or look wants no more.
func everyInterval(ctx context.Context, look func() (more bool)) {
	for ctx.Err() == nil && look() {
		select {
		case <-ctx.Done():
		case <-time.After(pressureInterval):
		}
	}
}

// lookout returns a look that tells when the disk of dir has got fuller than it was at the first.
func lookout(ctx context.Context, cleaner *disk.Cleaner, dir string, log *slog.Logger, tell func(queue.Event)) (look func() (more bool)) {
	var g gauge
	starting := true
	return func() bool {
		disks, err := disk.Measure(dir)
		switch {
		case err != nil || !g.rises(disks[0].Percent):
		case starting:
			log.Warn("the disk is filling", "dir", dir, "pressure", g.level, "space", disks[0].String())
		default:
			announce(ctx, cleaner, disks[0], log, tell)
		}
		starting = false
		return true
	}
}

// watchOwnDisk watches the disk of a broker's state. A broker deletes nothing.
func (b Broker) watchOwnDisk(ctx context.Context, tell func(queue.Event)) {
	cleaner := disk.New(disk.Options{State: b.StateDir})
	defer cleaner.Close()
	everyInterval(ctx, lookout(ctx, cleaner, b.StateDir, b.Log, tell))
}

// watched returns the envelope that is the daemon's to run, or nil.
func watched(ctx context.Context, cleaner *disk.Cleaner) (*ledger.Autopilot, error) {
	envelope, err := cleaner.Autopilot(ctx)
	if envelope != nil && envelope.Manual {
		return nil, err
	}
	return envelope, err
}

// watchDisks serves each envelope in turn, for as long as it is in force. Between them, a resident watches the home folder's disk.
func (t User) watchDisks(ctx context.Context, log *slog.Logger, tell func(queue.Event)) {
	cleaner := disk.New(disk.Options{State: t.dir()})
	defer cleaner.Close()
	lookAtHome := lookout(ctx, cleaner, t.Examiner.Paths.Home, log, tell)
	everyInterval(ctx, func() bool {
		if envelope, _ := watched(ctx, cleaner); envelope != nil { // the sweep logs a ledger that can't be read
			t.serveEnvelope(ctx, *envelope, log, tell)
			lookAtHome = lookout(ctx, cleaner, t.Examiner.Paths.Home, log, tell) // a rise in the meantime has been told
		} else if t.Resident {
			lookAtHome()
		}
		return true
	})
}

func (t User) serveEnvelope(ctx context.Context, envelope ledger.Autopilot, log *slog.Logger, observe func(queue.Event)) {
	notifier := newNotifier(envelope.NotifyCommand, log)
	defer notifier.close()
	tell := func(e queue.Event) {
		observe(e)
		notifier.observe(e)
	}
	cleaner := disk.New(disk.Options{
		State: t.dir(), Settings: t.Examiner.Paths, Scan: scan.Options{Home: t.Examiner.Paths.Home, Env: os.Getenv},
		Observe: func(c ledger.Cleanup) { tell(disk.EventOf(c)) },
	})
	defer cleaner.Close()
	var g gauge
	var lastRun time.Time
	everyInterval(ctx, func() bool {
		if current, err := watched(ctx, cleaner); err == nil && (current == nil || current.Handle != envelope.Handle) {
			return false
		}
		disks, _ := disk.Measure(disk.Present(envelope.Dirs)...) // one that can't be measured is under no pressure
		fullest := disk.Fullest(disks)
		rose := g.rises(fullest.Percent)
		if rose {
			announce(ctx, cleaner, fullest, log, tell)
		}
		if fullest.Pressure >= max(envelope.MinPressure, policy.PressureWarn) && (rose || time.Since(lastRun) > autopilotRest) {
			report, err := cleaner.RunAutopilot(ctx)
			log.Info("ran the autopilot", "freed", report.Freed, "stopped", report.Stopped, "error", err)
			lastRun = time.Now()
		}
		return true
	})
}
