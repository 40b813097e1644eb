package mysql

import (
	"strings"
)

// A listing is what the server says of a table, a sequence or a view without reading it.
type listing struct {
	name, kind, engine     string
	size, counter, written uint64
}

func (s *session) listTables() (all []listing) {
	if s.missing {
		return nil
	}
	for _, r := range s.rows(`SELECT table_name, table_type, engine, data_length, auto_increment, FLOOR(UNIX_TIMESTAMP(update_time)), create_options
		FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY CAST(table_name AS BINARY)`) {
		l := listing{name: r[0], kind: strings.TrimPrefix(r[1], "BASE "), engine: r[2], size: number(r[3]), counter: number(r[4])}
		if l.engine == "InnoDB" && !strings.Contains(r[6], "partitioned") { // the others take it from a file's time, if at all
			l.written = number(r[5])
		}
		all = append(all, l)
	}
	return all
}

// look saves the database. It copies only what may have changed since an earlier state, which may be nil.
// If vetted is set, it fails for a database that an undo could not bring back in full.
func (s *session) look(earlier *state, vetted bool) *state {
	visitors, st := s.visitors(), s.stamp()
	if earlier == nil || !same(earlier.Stamp.Schema, st.Schema) || vetted && !earlier.Vetted {
		earlier = nil
	} else if same(earlier.Stamp.Rows, st.Rows) {
		now := *earlier
		now.At, now.Shared, now.Visitors = st.now, false, visitors
		return &now
	}
	now := &state{Identity: s.identity(), At: st.now, Visitors: visitors, Stamp: st, Grants: s.rights.managesGrants(), Tables: map[string]content{}}
	s.use()
	horizon := s.horizon(st)
	listed := s.listTables()
	if vetted {
		s.vetSize(listed)
	}
	s.do("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	defer s.do("COMMIT")
	var m image
	if earlier != nil && !hasJournal(listed) {
		var err error
		m, err = s.load(earlier)
		s.fail(err)
		now.Schema, now.Vetted = earlier.Schema, earlier.Vetted
	} else {
		if m = s.readSchema(listed); vetted {
			s.vet(m)
		}
		now.Schema, now.Vetted = s.saveSchema(m), vetted
	}
	for _, l := range listed {
		for _, o := range m {
			if o.source == l.name {
				now.Tables[o.Name] = s.saveContent(o, l, horizon)
			}
		}
	}
	return now
}

// saveContent keeps the copy that a table has, if it has not been written since.
func (s *session) saveContent(o *object, l listing, horizon uint64) content {
	if o.Kind == aSequence {
		return content{Counter: number(s.row("SELECT next_not_cached_value FROM " + o.sql())[0])}
	}
	c := content{Copy: o.Copy, Counter: l.counter, Written: l.written}
	if l.written == 0 || l.written != o.Written {
		if c.Copy = s.copyOut(o); l.written >= horizon {
			c.Written = 0
		}
	}
	return c
}
