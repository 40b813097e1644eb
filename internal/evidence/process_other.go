//go:build !linux

package evidence

import "context"

// TakeCensus looks at every process that this account may inspect. It fails where there is no lsof.
func TakeCensus(ctx context.Context) (Census, error) { return askLsof(ctx) }

// Env is nil: only Linux shows another process's variables.
func (Process) Env() func(name string) string { return nil }
