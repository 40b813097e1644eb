package sqlite

import (
	"context"

	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// Changes implements [resource.Divisible].
func (d *database) Changes(r resource.Record) ([]resource.Change, error) {
	net, err := d.Net([]resource.Record{r})
	return net.Changes, err
}

// Losses implements [resource.Divisible].
func (d *database) Losses(ctx context.Context, r resource.Record) (resource.Record, error) {
	s, err := resource.Across[state]([]resource.Record{r})
	if err != nil {
		return r, err
	}
	for _, now := range s.After.Tables {
		if t := s.Before.table(now.Name); t != nil && t.Definition == now.Definition {
			t.Copy, err = rows.Union(ctx, d.store, t.Copy, now.Copy, t.Key)
		} else if now.Copy.Rows > 0 {
			err = resource.ErrIndivisible
		}
		if err != nil {
			return r, err
		}
	}
	return d.record(s)
}
