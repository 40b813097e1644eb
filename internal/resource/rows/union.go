package rows

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"backstay/internal/resource"
)

// Union returns the rows of a table after some change, with those that the change deleted. Only the rows that it wrote are in memory.
func Union(ctx context.Context, store resource.Store, before, after Copy, key []int) (union Copy, _ error) {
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
		return union, err
	}
	union.Blob, err = store.Put(ctx, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, bufferSize)
		emit := func(row string) {
			union.Rows++
			_, _ = buffered.WriteString(row + "\n") // the flush reports it
		}
		lines, stop := read(store, before)
		defer stop()
		for lines.Scan() {
			if k := KeyOf(lines.Bytes(), key); count[k] > 0 {
				count[k]--
			} else {
				emit(lines.Text())
			}
		}
		for _, row := range written {
			emit(row)
		}
		return cmp.Or(lines.Err(), buffered.Flush())
	})
	return union, err
}
