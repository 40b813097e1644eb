package sqlite

import (
	"context"

	"backstay/internal/catalog/sqltext"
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
	var scripts []string
	for _, end := range []*state{s.Before, s.After} {
		c, err := d.readSchema(end)
		if err != nil {
			return r, err
		}
		for _, o := range c.Objects {
			scripts = append(scripts, o.SQL)
		}
	}
	claim := sqltext.Follow(r.Claim, sqltext.SQLite, scripts...)
	for _, now := range s.After.Tables {
		if t := s.Before.table(now.Name); t != nil && t.Definition == now.Definition {
			own := claim.OnTable(t.Name, t.Key, func(i int) string { return t.Columns[i] })
			t.Copy, err = rows.Narrow(ctx, d.store, t.Copy, now.Copy, t.Key, own)
		} else if now.Copy.Rows > 0 && !r.Claim.Known {
			err = resource.ErrIndivisible
		}
		if err != nil {
			return r, err
		}
	}
	narrowed, err := d.record(s)
	narrowed.Claim = claim
	return narrowed, err
}
