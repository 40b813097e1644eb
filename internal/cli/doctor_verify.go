package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"backstay/internal/config"
	"backstay/internal/effect"
	"backstay/internal/history"
	"backstay/internal/ledger"
	"backstay/internal/text"
)

const lossAdvice = "`backstay doctor --verify` shows all that the store has lost"

const shownLosses = 10

// verifyLedger is checkLedger, reading all of it.
func verifyLedger(ctx context.Context, paths config.Paths) checkup {
	var fix string
	result := checkFile("ledger", paths.Ledger(), namedFix, func() (string, error) {
		l, err := ledger.Open(ctx, paths.Ledger())
		if err != nil {
			return "", err
		}
		defer l.Close()
		chain, err := l.Verify(ctx)
		if err == nil && !chain.Intact {
			err = fmt.Errorf("the audit log in %s is broken: %s", paths.Ledger(), chain.Problem)
			fix = "only a backup has those events. Entries, holds and provisionals do not need them."
		}
		return "intact, with " + effect.Count(int(chain.Events), "audit event"), err
	})
	result.Fix = cmp.Or(fix, result.Fix)
	return result
}

// repairLedger makes no ledger where there is none.
func repairLedger(ctx context.Context, paths config.Paths) (*ledger.Repaired, error) {
	if _, err := os.Stat(paths.Ledger()); os.IsNotExist(err) {
		return nil, nil
	}
	return ledger.Repair(ctx, paths.Ledger())
}

func checkupOf(r *ledger.Repaired) checkup {
	c := checkup{Name: "repair", OK: len(r.Lost) == 0, Detail: "the ledger was rebuilt, and the old one is in " + filepath.Dir(r.Copy) + " until you delete that"}
	if !c.OK {
		c.Detail += "; lost: " + strings.Join(r.Lost[:min(len(r.Lost), shownLosses)], ", ")
		if more := len(r.Lost) - shownLosses; more > 0 {
			c.Detail += fmt.Sprintf(", and %d more", more)
		}
		c.Fix = "only a backup of the ledger has those. If a whole entry is lost, its files are freed within a day."
	}
	return c
}

// verifyObjects reads the whole store. It finds nothing if it could not.
func verifyObjects(ctx context.Context, paths config.Paths) (_ checkup, found *history.Verification) {
	const fix = "run `backstay gc`, after which the files that still exist are saved anew. Undo brings back all that is not listed here."
	result := checkFile("objects", paths.Store(), namedFix, func() (string, error) {
		if _, err := os.Stat(paths.Ledger()); os.IsNotExist(err) {
			return "not read, as there is no ledger to say what they are for", nil
		}
		v, err := history.Archive{Paths: paths}.Verify(ctx)
		if err != nil {
			return "", err
		}
		found = &v
		return fmt.Sprintf("read %s (%s); damaged files: %d; checkpoints hit: %d",
			effect.Count(v.Objects, "object"), effect.Size(v.Bytes), len(v.Damaged), len(v.Hits)), nil
	})
	if found != nil && !found.Sound() {
		result.OK, result.Fix = false, fix
	}
	return result, found
}

func showHits(out *output, hits []history.Hit, dir string) {
	for _, hit := range hits {
		note := ""
		if hit.Known {
			note = "(purged, or lost before the last gc)"
		}
		out.line("%s  %s  %s", yellow.of(hit.Entry), text.FirstLine(hit.Command), faint.of(note))
		if hit.Whole {
			out.line("  can't be taken back: the record of what it changed is lost")
		}
		for _, path := range hit.Files[:min(len(hit.Files), shownLosses)] {
			out.line("  no good copy of %s", effect.Relative(path, dir))
		}
		if more := len(hit.Files) - shownLosses; more > 0 {
			out.line("  and %d more, which --json lists", more)
		}
	}
}
