package mysql

import (
	"context"
	"fmt"
	"slices"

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
	for name, t := range s.Before.Tables {
		if t.Copy != s.After.Tables[name].Copy {
			names = append(names, name)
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
	images, err := d.loadAll(s.Before, s.After)
	if err != nil {
		return r, err
	} else if images[0].database() == nil && !r.Claim.Known {
		return r, resource.ErrIndivisible
	}
	var scripts []string
	for _, o := range slices.Concat(images...) {
		scripts = append(scripts, string(o.SQL))
	}
	claim := sqltext.Follow(r.Claim, sqltext.MySQL, scripts...)
	for _, now := range images[1] {
		was := images[0].find(now.id())
		if now.Kind != aTable && now.Kind != aSequence || was == nil && now.Copy.Rows == 0 || !now.isLike(was) && r.Claim.Known {
			continue
		} else if !now.isLike(was) && now.Copy.Rows > 0 {
			return r, resource.ErrIndivisible
		}
		kept := content{Counter: max(was.Counter, now.Counter)}
		own := claim.OnTable(was.Name, was.Key, func(i int) string { return was.Columns[i].Name })
		if kept.Copy, err = rows.Narrow(ctx, d.store, was.Copy, now.Copy, was.Key, own); err != nil {
			return r, err
		}
		s.Before.Tables[was.Name] = kept
	}
	narrowed, err := record(s)
	narrowed.Claim = claim
	return narrowed, err
}

// signIn lets a session be left out of the count of visitors, by any process: the server counts this statement, and other clients have no use for it.
const signIn = "SHOW PRIVILEGES"

// clients selects those of the database, other than this one. An ordinary account sees only its own.
func (s *session) clients() string {
	return "SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND db = " + literal(s.name)
}

// visitors counts those of the whole server.
func (s *session) visitors() (v resource.Visitors) {
	for _, r := range s.rows("SHOW GLOBAL STATUS WHERE variable_name IN ('Connections', 'Aborted_connects', 'Com_show_privileges')") {
		count := int64(number(r[1])) //nolint:gosec // No server counts that far.
		if r[0] != "Connections" {
			count = -count
		}
		v.Count += count
	}
	v.Present = s.column(s.clients())
	return v
}

// wasShared reports whether another client may have been at work during a span.
func (s *session) wasShared(during span) bool {
	query := s.clients() + fmt.Sprintf(" AND (command <> 'Sleep' OR time <= UNIX_TIMESTAMP() - %d)", during.Before.At)
	return s.project.HadVisitors(during.Before.Visitors, during.After.Visitors) || resource.Lingers(func() bool { return len(s.column(query)) > 0 || s.err != nil })
}
