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

// Parts implements [resource.Divisible].
func (d *database) Parts(r resource.Record) (names []string, _ error) {
	s, err := resource.Across[state]([]resource.Record{r})
	if err != nil {
		return nil, err
	}
	for _, t := range s.Before.Tables {
		if now := s.After.table(t.Name); now == nil || now.Copy != t.Copy {
			names = append(names, t.Name)
		}
	}
	return names, nil
}

// Narrow implements [resource.Divisible].
func (d *database) Narrow(ctx context.Context, r resource.Record) (resource.Record, error) {
	s, err := resource.Across[state]([]resource.Record{r})
	if err != nil {
		return r, err
	}
	for _, now := range s.After.Tables {
		if t := s.Before.table(now.Name); t != nil && t.Definition == now.Definition {
			t.Copy, err = rows.Narrow(ctx, d.store, t.Copy, now.Copy, t.Key, r.Claim.On(t.Name))
		} else if now.Copy.Rows > 0 && !r.Claim.Known {
			err = resource.ErrIndivisible
		}
		if err != nil {
			return r, err
		}
	}
	return d.record(s)
}
