package postgres

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"backstay/internal/resource/rows"
)

// isUsers picks the namespaces, called n, that are not PostgreSQL's own.
const isUsers = `n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

// inExtension tests whether an object of some catalog belongs to an extension.
func inExtension(catalog, oid string) string {
	return fmt.Sprintf("(%s IN (SELECT objid FROM pg_depend WHERE classid = '%s'::regclass AND deptype = 'e'))", oid, catalog)
}

// reading calls read inside one snapshot of the database, unless that is missing.
func (d *database) reading(ctx context.Context, now *state, read func(*session) error) error {
	if err := d.locate(ctx); err != nil {
		return err
	}
	s, err := d.connect(ctx, d.name)
	if now.Missing = isMissing(err); now.Missing {
		s, err = d.connectBeside(ctx)
	}
	if err != nil {
		return err
	}
	defer s.close()
	err = s.get(now, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", `
		SELECT json_build_object('server', (pg_control_system()).system_identifier::text, 'at', clock_timestamp(), 'visitors', `+s.visitors()+`,
			'epoch', pg_postmaster_start_time() || ' ' || (SELECT oid FROM pg_database WHERE datname = current_database()),
			'snapshot', txid_current_snapshot(), 'horizon', (txid_snapshot_xmin(txid_current_snapshot()) % 4294967296)::text)`)
	if err != nil || now.Missing {
		return err
	}
	return read(s)
}

// look saves the database. It copies only what has changed since an earlier state, which may be nil.
// If vetted is set, it fails for a database that an undo could not bring back in full.
func (d *database) look(ctx context.Context, earlier *state, vetted bool) (*state, error) {
	now := &state{}
	return now, d.reading(ctx, now, func(s *session) (err error) {
		if earlier == nil {
			earlier = &state{}
		} else if earlier.Missing || earlier.Epoch != now.Epoch {
			earlier = &state{Dumper: earlier.Dumper}
		}
		unchanged := earlier.Snapshot == now.Snapshot
		if now.Vetted = unchanged && earlier.Vetted; vetted && !now.Vetted {
			if now.Vetted, err = true, s.vet(); err != nil {
				return err
			}
		}
		now.Schema, now.Digest, now.Dumper, now.Catalog, now.Tables = earlier.Schema, earlier.Digest, earlier.Dumper, earlier.Catalog, earlier.Tables
		if !unchanged {
			if err := s.saveSchema(now, earlier); err != nil {
				return err
			}
			if now.Digest != earlier.Digest { // a change of a type can change how the same rows are spelled
				earlier = &state{}
			}
			if now.Tables, err = s.saveTables(earlier, "ACCESS SHARE"); err != nil {
				return err
			}
		}
		now.Sequences, err = s.sequences()
		return err
	})
}

// A census counts a table's rows, and says whether any may have been written since some state.
type census struct {
	rows  int64
	fresh bool
}

// censuses are exact, which the server's statistics are not: a row that has been written since a state bears a transaction that had not ended then.
// A fresh row is noted in a setting, because the scan takes twice as long if it passes each row's transaction on to an aggregate.
func (s *session) censuses(earlier *state, names []string) (all []census, _ error) {
	values, err := s.exec(list(names, ";", func(name string) string {
		return fmt.Sprintf(`SET LOCAL backstay.fresh = 'no';
			SELECT count(*) FROM ONLY %s WHERE age(xmin) > (SELECT age(%s::xid)) OR set_config('backstay.fresh', 'yes', true) <> '';
			SHOW backstay.fresh`, name, literal(cmp.Or(earlier.Horizon, "0")))
	}))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(values, 2) {
		count, err := strconv.ParseInt(pair[0], 10, 64)
		all = append(all, census{rows: count, fresh: err != nil || pair[1] != "no"})
	}
	return all, nil
}

func (s *session) tables() (all []table, err error) {
	err = s.get(&all, "SET LOCAL search_path = pg_catalog", `
		SELECT coalesce(json_agg(json_build_object('schema', n.nspname, 'name', c.relname, 'file', c.relfilenode::bigint, 'columns', a.columns,
			'extension', `+inExtension("pg_class", "c.oid")+`,
			'key', CASE WHEN cardinality(a.key) = cardinality(k.conkey) THEN a.key END) ORDER BY n.nspname, c.relname), '[]')
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p',
		LATERAL (
			SELECT json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod)) ORDER BY attnum) AS columns,
				array_agg(position ORDER BY attnum) FILTER (WHERE attnum = ANY (k.conkey)) AS key
			FROM (SELECT attname, atttypid, atttypmod, attnum, row_number() OVER (ORDER BY attnum) - 1 AS position
				FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') stored
		) a
		WHERE c.relkind = 'r' AND `+isUsers)
	return all, err
}

// saveTables locks every table in a mode, and copies those whose rows are not as in an earlier state.
func (s *session) saveTables(earlier *state, mode string) ([]table, error) {
	all, err := s.tables()
	if err != nil || len(all) == 0 {
		return nil, err
	}
	files, err := s.exec(list(all, ";", func(t table) string { return t.lock(mode) + "; SELECT pg_relation_filenode(" + literal(t.sql()) + ")" }))
	if err != nil {
		return nil, err
	}
	var kept []*table // those that may be as they were
	var names []string
	for i := range all {
		t := &all[i]
		if files[i] != fmt.Sprint(t.File) { // a snapshot from before then would see it empty
			return nil, fmt.Errorf("%s was rewritten while it was being saved", s.label(t.relation))
		} else if old := earlier.table(t.relation); t.isLike(old) && old.File == t.File {
			kept, names, t.Copy = append(kept, t), append(names, t.sql()), old.Copy
		} else if err := s.copyOut(t); err != nil {
			return nil, err
		}
	}
	counts, err := s.censuses(earlier, names)
	for i, c := range counts {
		if err == nil && (c.fresh || c.rows != int64(kept[i].Copy.Rows)) {
			err = s.copyOut(kept[i])
		}
	}
	return all, err
}

// lock spells that. An extension's table may be another role's, so it is only kept from being dropped.
func (t table) lock(mode string) string {
	if t.Extension {
		mode = "ACCESS SHARE"
	}
	return "LOCK ONLY " + t.sql() + " IN " + mode + " MODE"
}

func (s *session) copyOut(t *table) (err error) {
	t.Copy.Blob, err = s.store.Put(s.ctx, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 64<<10)
		tag, err := s.conn.CopyTo(s.ctx, buffered, "COPY "+t.sql()+columnList(t.Columns)+" TO STDOUT")
		t.Copy.Rows = int(tag.RowsAffected())
		return cmp.Or(err, buffered.Flush())
	})
	if t.Copy.Rows == 0 {
		t.Copy = rows.Copy{}
	}
	return err
}

// sequences reads them as they are now, since no snapshot holds them still.
func (s *session) sequences() (all []sequence, err error) {
	err = s.get(&all, `SELECT coalesce(json_agg(json_build_object('schema', n.nspname, 'name', c.relname, 'increment', seqincrement) ORDER BY n.nspname, c.relname), '[]')
		FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE pg_has_role(relowner, 'USAGE') AND `+isUsers)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	values, err := s.exec(list(all, ";", func(q sequence) string {
		return "SELECT json_build_object('value', last_value, 'called', is_called) FROM " + q.sql()
	}))
	for i, value := range values {
		err = cmp.Or(err, json.Unmarshal([]byte(value), &all[i]))
	}
	return all, err
}
