package desk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"backstay/internal/gate"
	"backstay/internal/ledger"
	"backstay/internal/policy"
	"backstay/internal/text"
)

// transcriptLimit bounds what is kept of each of a command's two streams.
const transcriptLimit = 256 << 10

// execute runs the command to its end, and settles its checkpoint. An error means that it never started.
func (j *job) execute(ctx context.Context, approval policy.Approval, stdio Stdio) (Outcome, gate.Exit, error) {
	streams := gate.Stdio{In: j.input.reader(), Out: stdio.Out, Err: stdio.Err}
	if streams.In == nil && len(j.Stdin) > 0 {
		streams.In = bytes.NewReader(j.Stdin)
	}
	if j.report.Binary != "" { // a program that isn't there costs no use
		if err := j.useGrant(ctx); err != nil {
			return Outcome{}, gate.Exit{}, err
		}
	}
	process, err := j.start(approval, j.command(), j.report.Binary, streams)
	if err != nil {
		return Outcome{}, gate.Exit{}, err
	}
	signal := func(signal os.Signal) { _ = process.Signal(signal) } // it may have just ended
	ended := func() {}
	if stdio.Started != nil {
		ended = stdio.Started(signal)
	}
	// A read that nobody is listening to may as well stop. A change is left to finish.
	stop := context.AfterFunc(ctx, func() {
		if len(j.report.Findings) == 0 && j.Envelope.Revert == "" {
			signal(syscall.SIGHUP)
		}
	})
	exit := process.Wait()
	stop()
	ended()
	outcome := Outcome{Status: StatusExecuted, Ruling: j.ruling(), ExitCode: exit.Code, Messages: slices.Concat(j.notices, j.report.Notices)}
	j.settle(ctx, &j.report, &outcome)
	return outcome, exit, nil
}

// settle records what a command that ran did to files.
func (j *job) settle(ctx context.Context, report *Report, outcome *Outcome) {
	entry := report.Entry
	if report.Entry = 0; entry == 0 {
		return
	}
	settled := Settled{Kept: true}
	if !report.Background {
		var err error
		if settled, err = j.hands.Settle(context.WithoutCancel(ctx), Ending{Entry: entry, Ran: true}); err != nil {
			settled = Settled{Kept: true, Message: "could not finish the record of this command, whose checkpoint is kept: " + err.Error()}
		}
	}
	if settled.Kept {
		outcome.Handle, outcome.Checkpoint = entry.String(), entry.String()
	}
	if undo := "backstay undo " + entry.String(); j.options.Broker { // the checkpoint is in the store of the account that ran it
		settled.Message = strings.Replace(settled.Message, undo, "backstay run -- "+undo+" --yes", 1)
	}
	if settled.Message != "" {
		outcome.Messages = append(outcome.Messages, j.scrub(settled.Message))
	}
}

// A recorder keeps the start of what a command prints.
type recorder struct{ out, err *text.Bounded }

func newRecorder() recorder {
	return recorder{text.NewBounded(transcriptLimit), text.NewBounded(transcriptLimit)}
}

// tee returns stdio with its output recorded too, even after the caller has gone.
func (r recorder) tee(stdio Stdio) Stdio {
	stdio.Out, stdio.Err = io.MultiWriter(r.out, forgiving{stdio.Out}), io.MultiWriter(r.err, forgiving{stdio.Err})
	return stdio
}

type forgiving struct{ io.Writer }

func (f forgiving) Write(p []byte) (int, error) {
	if f.Writer != nil {
		_, _ = f.Writer.Write(p)
	}
	return len(p), nil
}

func (r recorder) transcript(j *job, code int) ledger.Transcript {
	return ledger.Transcript{ExitCode: &code, Stdout: j.scrub(r.out.String()), Stderr: j.scrub(r.err.String())}
}

// unattended runs an approved request with no caller, and kills it at the timeout.
func (j *job) unattended(approval policy.Approval, request gate.Request, program string, timeout time.Duration) (_ recorder, _ gate.Exit, timedOut bool, err error) {
	r := newRecorder()
	process, err := j.start(approval, request, program, gate.Stdio{Out: r.out, Err: r.err})
	if err != nil {
		return r, gate.Exit{}, false, err
	}
	timer := time.AfterFunc(timeout, func() { _ = process.Signal(os.Kill) }) // it may have just ended
	exit := process.Wait()
	return r, exit, !timer.Stop(), nil
}

// mustSucceed is unattended for a check or a rollback, which fails unless it exits zero.
func (j *job) mustSucceed(approval policy.Approval, request gate.Request, program string, timeout time.Duration) (ledger.Transcript, error) {
	printed, exit, timedOut, err := j.unattended(approval, request, program, timeout)
	switch {
	case err != nil:
		return ledger.Transcript{}, fmt.Errorf("did not run: %w", err)
	case timedOut:
		err = fmt.Errorf("was killed after %v", timeout)
	case exit.Code != 0:
		err = fmt.Errorf("exited with %d", exit.Code)
	}
	return printed.transcript(j, exit.Code), err
}
