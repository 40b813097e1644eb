package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
)

// serveAsService runs the broker for as long as the service manager wants it.
func (b Broker) serveAsService(ctx context.Context) error {
	s := &windowsService{ctx: ctx, broker: b}
	err := svc.Run("", s) // a service with a process of its own needs no name
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return errors.New("only the service manager can start a broker with --service; install it with install-service.ps1")
	}
	return errors.Join(err, s.err)
}

type windowsService struct {
	ctx    context.Context
	broker Broker
	err    error
}

// Execute implements [svc.Handler].
func (s *windowsService) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- s.broker.serveWithLogFile(ctx) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case s.err = <-ended:
			if s.err != nil {
				return true, 1
			}
			return false, 0
		case request := <-requests:
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
				status <- svc.Status{State: svc.StopPending, WaitHint: uint32((drainTime + notifyTimeout).Milliseconds())}
				stop()
			}
		}
	}
}

// serveWithLogFile is for a service, which has no stderr.
func (b Broker) serveWithLogFile(ctx context.Context) error {
	if err := makePrivate(b.StateDir); err != nil {
		return err
	}
	log, err := openLog(filepath.Join(b.StateDir, "broker.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	os.Stderr, b.Log = log, slog.New(slog.NewJSONHandler(log, nil))
	if err = b.serve(ctx); err != nil {
		b.Log.Error("the broker failed", "error", err)
	}
	return err
}
