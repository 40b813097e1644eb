package daemon

import (
	"context"

	"backstay/internal/action/command"
	"backstay/internal/api"
	"backstay/internal/app"
	"backstay/internal/desktop"
	"backstay/internal/gate"
	"backstay/internal/hub/link"
	"backstay/internal/queue"
	"backstay/internal/wire"
)

// A Workstation is the service of a user with no broker. It does all in this
// process but keep time, for which it wakes the user's [User] daemon.
type Workstation struct {
	app.Service
	timer User
}

// NewWorkstation returns a service that must be closed.
func NewWorkstation(timer User) Workstation {
	d := app.New(gate.Options{
		Dir: timer.dir(), Authority: gate.UserAuthority(timer.Examiner.Paths), Observe: link.Waking(timer.dir(), desktop.Notifier(timer.Examiner.Paths)),
		WakeTimer: func(ctx context.Context, handle string, secrets []string) error {
			_, err := timer.lend(ctx, handle, secrets, false)
			return err
		},
	}, func(gate.Caller) (command.Executor, error) { return command.Local{Examiner: timer.Examiner}, nil })
	return Workstation{d.For(gate.Self()), timer}
}

// Run makes sure of a daemon to bring a hub's answer to a retry, as after a reboot.
func (w Workstation) Run(ctx context.Context, s wire.Submission, stdio api.Stdio) (api.Outcome, error) {
	outcome, err := w.Service.Run(ctx, s, stdio)
	if outcome.Status == api.StatusHeld {
		link.Wake(w.timer.dir())
	}
	return outcome, err
}

// Resume does the same.
func (w Workstation) Resume(ctx context.Context, r wire.Resumption, stdio api.Stdio) (api.Outcome, error) {
	link.Wake(w.timer.dir())
	return w.Service.Resume(ctx, r, stdio)
}

// Hold does the same.
func (w Workstation) Hold(ctx context.Context, handle string, wait wire.Limit) (api.Hold, error) {
	link.Wake(w.timer.dir())
	return w.Service.Hold(ctx, handle, wait)
}

// Provisionals never shows a deadline as armed with nobody to act on it, as after a reboot.
func (w Workstation) Provisionals(ctx context.Context, all bool) ([]queue.Provisional, error) {
	if err := w.keepTime(ctx); err != nil {
		return nil, err
	}
	return w.Service.Provisionals(ctx, all)
}

// Provisional is as Provisionals, for one.
func (w Workstation) Provisional(ctx context.Context, handle string) (queue.Provisional, error) {
	if err := w.keepTime(ctx); err != nil {
		return queue.Provisional{}, err
	}
	return w.Service.Provisional(ctx, handle)
}

// keepTime makes sure of a daemon for each armed deadline. It leaves one of another build be, if that has secrets which this shell lacks.
func (w Workstation) keepTime(ctx context.Context) error {
	open, err := w.Service.Provisionals(ctx, false)
	for _, p := range open {
		if pairs, _ := secretsFor(p); p.State == queue.Armed && err == nil {
			_, err = w.timer.lend(ctx, p.Handle, pairs, !hasAllSecrets(open))
		}
	}
	return err
}

// Revert leaves the rollback to the daemon, which may have secrets for it that this shell lacks.
func (w Workstation) Revert(ctx context.Context, handle, shown string, force bool) (queue.Provisional, error) {
	p, err := w.Service.Provisional(ctx, handle)
	if err != nil || p.Sealed == nil {
		return p, err
	}
	pairs, _ := secretsFor(p)
	client, err := w.timer.lend(ctx, p.Handle, pairs, false)
	if err != nil {
		return p, err
	}
	return client.Revert(ctx, p.Handle, shown, force)
}
