package rows

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"backstay/internal/effect"
	"backstay/internal/resource"
)

// Narrow returns a table as it was before a change, but with the writes of those sorts that are not a command's own.
// Each sort is taken to come with the lesser ones, since a row that is deleted and inserted again shows as changed.
func Narrow(ctx context.Context, store resource.Store, before, after Copy, key []int, own effect.Writing) (Copy, error) {
	switch {
	case own&effect.Inserts != 0:
		return before, nil
	case own&effect.Updates != 0:
		return Union(ctx, store, after, before, key)
	case own&effect.Deletes != 0:
		return Union(ctx, store, before, after, key)
	}
	return after, nil
}

// Without returns the rows that don't match.
func Without(ctx context.Context, store resource.Store, c Copy, matches func(row string) bool) (Copy, error) {
	return rewrite(ctx, store, c, matches, nil)
}

// Union returns the rows of a table after some change, with those that the change deleted. Only the rows that it wrote are in memory.
func Union(ctx context.Context, store resource.Store, before, after Copy, key []int) (Copy, error) {
	diff, err := Compare(store, before, after, key)
	switch {
	case err != nil || diff.Changed+diff.Added == 0:
		return before, err
	case diff.Deleted == 0:
		return after, nil
	}
	var written []string
	count := map[string]int{}
	if err := diff.Each(after, func(row []byte) error {
		written = append(written, string(row))
		count[KeyOf(row, key)]++
		return nil
	}); err != nil {
		return Copy{}, err
	}
	return rewrite(ctx, store, before, func(row string) bool {
		k := KeyOf([]byte(row), key)
		replaced := count[k] > 0
		if replaced {
			count[k]--
		}
		return replaced
	}, written)
}

// rewrite stores a copy with some rows dropped, and others added.
func rewrite(ctx context.Context, store resource.Store, c Copy, drops func(row string) bool, added []string) (made Copy, err error) {
	made.Blob, err = store.Put(ctx, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, bufferSize)
		emit := func(row string) {
			made.Rows++
			_, _ = buffered.WriteString(row + "\n") // the flush reports it
		}
		lines, stop := read(store, c)
		defer stop()
		for lines.Scan() {
			if row := lines.Text(); !drops(row) {
				emit(row)
			}
		}
		for _, row := range added {
			emit(row)
		}
		return cmp.Or(lines.Err(), buffered.Flush())
	})
	return made, err
}
