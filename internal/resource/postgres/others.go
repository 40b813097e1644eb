package postgres

import (
	"context"
	"fmt"

	"backstay/internal/catalog/sqltext"
	"backstay/internal/effect"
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
		if now := s.After.table(t.relation); now == nil || now.Copy != t.Copy {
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
	} else if s.Before.Missing && !r.Claim.Known {
		return r, resource.ErrIndivisible
	}
	claim, err := d.follow(r.Claim, s)
	if err != nil {
		return r, err
	}
	for _, now := range s.After.Tables {
		if t := s.Before.table(now.relation); now.isLike(t) {
			own := claim.OnTable(t.Name, t.Key, func(i int) string { return t.Columns[i].Name })
			t.Copy, err = rows.Narrow(ctx, d.store, t.Copy, now.Copy, t.Key, own)
		} else if now.Copy.Rows > 0 && !r.Claim.Known {
			err = resource.ErrIndivisible
		}
		if err != nil {
			return r, err
		}
	}
	for _, now := range s.After.Sequences {
		if q := s.Before.sequence(now.relation); q != nil && q.isBehind(now) {
			q.Value, q.Called = now.Value, now.Called
		}
	}
	narrowed, err := d.record(s)
	narrowed.Claim = claim
	return narrowed, err
}

// follow widens a claim by the schemas at both ends of a span.
func (d *database) follow(claim effect.Claim, s span) (effect.Claim, error) {
	var scripts []string
	for _, end := range []*state{s.Before, s.After} {
		if !end.Missing {
			c, err := d.readSchema(end)
			if err != nil {
				return claim, err
			}
			scripts = append(scripts, c.early+c.late)
		}
	}
	return sqltext.Follow(claim, sqltext.Postgres, scripts...), nil
}

// countsVisitors is false for a server whose statistics lag.
func (s *session) countsVisitors() bool {
	return majorIn(s.conn.ParameterStatus("server_version")) >= 15
}

// signIn lets the session be left out of the count of visitors, by any process. It scans a catalog that only pg_dump scans too, once for each dump.
func (s *session) signIn() {
	if s.countsVisitors() {
		_ = s.do("SELECT count(*), pg_stat_force_next_flush() FROM pg_transform") // where that is forbidden, it counts as a visitor
	}
}

// clients picks the rows of pg_stat_activity for the database's clients, Backstay aside.
func (d *database) clients() string {
	return fmt.Sprintf("datname = %s AND usesysid IS NOT NULL AND application_name <> %s AND (state IS NULL OR backend_type = 'client backend')",
		literal(d.name), literal(applicationName))
}

// visitors is the SQL for the JSON of the database's [resource.Visitors].
func (s *session) visitors() string {
	count := "0"
	if s.countsVisitors() {
		count = "(SELECT sessions - pg_stat_get_numscans('pg_transform'::regclass) FROM pg_stat_database WHERE datname = current_database())"
	}
	return "json_build_object('count', " + count + ", 'present', (SELECT json_agg(pid::text) FROM pg_stat_activity WHERE " + s.clients() + "))"
}

// wasShared reports whether another client may have been at work during a span. One whose state is hidden from our role counts.
func (d *database) wasShared(ctx context.Context, during span) bool {
	before, after := during.Before.Visitors, during.After.Visitors
	if during.After.Missing { // that was counted in another database
		after.Count = before.Count
	} else if during.Before.Epoch != during.After.Epoch {
		before.Count = 0
	}
	if d.project.HadVisitors(before, after) {
		return true
	}
	s, err := d.connectBeside(ctx)
	if err != nil {
		return true
	}
	defer s.close()
	query := "SELECT pid FROM pg_stat_activity WHERE " + d.clients() + " AND (state IS NULL OR state = 'active' OR state_change > " + literal(during.Before.At) + ")"
	return resource.Lingers(func() bool {
		others, err := s.exec(query)
		return err != nil || len(others) > 0
	})
}
