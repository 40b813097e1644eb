package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"backstay/internal/api"
	"backstay/internal/desktop"
	"backstay/internal/history"
	"backstay/internal/userapi"
	"backstay/internal/wire"
)

// Wake returns a client of a daemon of this very build, which it starts if need be.
func (t User) Wake(ctx context.Context) (*api.Client, error) { return t.wake(ctx, false) }

// wake is Wake for a caller who may be content with any build.
func (t User) wake(ctx context.Context, anyBuild bool) (*api.Client, error) {
	// One that started inside a watch would wait for itself to save its own files.
	watched := history.Watched(t.Examiner.Paths)
	client, want := api.NewOwnClient(t.socket()), t.info()
	var exited chan error
	var replaced bool
	for deadline := time.Now().Add(timerStart); time.Now().Before(deadline); time.Sleep(3 * time.Millisecond) {
		ask, cancel := context.WithTimeout(ctx, timerAnswer)
		info, err := client.Info(ask)
		cancel()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err == nil && (anyBuild || watched || info.Version == want.Version && info.Build == want.Build):
			if replaced {
				lendAgain(ctx, client)
			}
			return client, nil
		case err == nil:
			replaced = true
			_ = client.Retire(ctx) // it may be leaving already
		case !errors.Is(err, wire.ErrDown):
			return nil, err
		case watched:
			history.TellWatcher(t.Examiner.Paths, history.WakeDaemon, 0)
		case exited == nil:
			if exited, err = t.start(); err != nil {
				return nil, err
			}
		}
		select {
		case err := <-exited:
			if exited = nil; err != nil {
				return nil, fmt.Errorf("the daemon did not start (%w); see %s", err, t.LogPath())
			}
		default:
		}
	}
	return nil, fmt.Errorf("the daemon did not answer in %v; see %s", timerStart, t.LogPath())
}

// lend wakes the daemon, and lends it the secrets for a provisional.
func (t User) lend(ctx context.Context, handle string, secrets []string, anyBuild bool) (client *api.Client, err error) {
	for range 3 { // one that is just leaving refuses
		if client, err = t.wake(ctx, anyBuild); err == nil {
			err = client.Lend(ctx, handle, secrets)
		}
		if !errors.Is(err, wire.ErrDown) {
			break
		}
	}
	return client, err
}

// TimerEnv returns the few of this process's variables that a daemon gets, and those that are named.
func TimerEnv(names ...string) []string {
	return variables(append(strings.Fields("HOME PATH CLAUDE_CONFIG_DIR "+ownVariables), names...))
}

// LogPath is where it logs.
func (t User) LogPath() string { return filepath.Join(t.dir(), "daemon.log") }

func (t User) start() (exited chan error, err error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(t.dir(), 0o700); err != nil {
		return nil, err
	}
	log, err := openLog(t.LogPath())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	env := TimerEnv(append(strings.Fields(placingVariables), desktop.Variables()...)...)
	cmd := &exec.Cmd{Path: program, Args: []string{"backstay", "server", "timer", fmt.Sprint("--for-agent=", t.ForAgent)}, Dir: "/", Env: env, Stderr: log, SysProcAttr: detached(nil)}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited = make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	return exited, nil
}

// Keep wakes the daemon, and keeps one running until the context ends. It leaves a newer version be, if that takes over.
func (t User) Keep(ctx context.Context) (userapi.Client, error) {
	woken, err := t.Wake(ctx)
	client := userapi.Client{Client: woken}
	if err != nil {
		return client, err
	}
	go func() {
		for ctx.Err() == nil {
			_ = client.Attend(ctx) // however it ends, the question is whether a daemon answers
			time.Sleep(timerGrace / 2)
			if _, err := client.Info(ctx); errors.Is(err, wire.ErrDown) && ctx.Err() == nil {
				_, _ = t.Wake(ctx) // the client's other calls report a daemon that is down
			}
		}
	}()
	return client, nil
}
