package daemon

import (
	"context"
	"os"
	"slices"
	"strings"

	"backstay/internal/api"
	"backstay/internal/queue"
)

// A daemon has the secrets of its rollbacks only in memory, so one that replaces it must be lent them anew.

// secretsFor returns this process's variables that are named like a provisional's secrets, and whether it has all of them.
func secretsFor(p queue.Provisional) (pairs []string, all bool) {
	pairs = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return p.Secrets[name] == ""
	})
	return pairs, len(pairs) >= len(p.Secrets)
}

func hasAllSecrets(open []queue.Provisional) bool {
	return !slices.ContainsFunc(open, func(p queue.Provisional) bool {
		_, all := secretsFor(p)
		return p.State == queue.Armed && !all
	})
}

// lendAgain reports no failure: a rollback that lacks a secret says so itself.
func lendAgain(ctx context.Context, client *api.Client) {
	open, _ := client.Provisionals(ctx, false)
	for _, p := range open {
		if pairs, _ := secretsFor(p); len(pairs) > 0 {
			_ = client.Lend(ctx, p.Handle, pairs)
		}
	}
}

// TakeOver replaces a running daemon of another build, unless a secret that it needs would be lost with it.
func (t User) TakeOver(ctx context.Context) {
	ask, cancel := context.WithTimeout(ctx, timerAnswer)
	defer cancel()
	if open, err := api.NewOwnClient(t.socket()).Provisionals(ask, false); err == nil && hasAllSecrets(open) {
		_, _ = t.Wake(ctx) // the next command that needs one tries again, and reports that
	}
}
