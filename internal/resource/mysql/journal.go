package mysql

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"backstay/internal/policy"
)

// While it runs, an undo keeps tables of its own in the database. An ordinary account can make them nowhere else.
const (
	ownPrefix = "_backstay_"
	// The one statement that drops the tables that are replaced drops the early journal too. From then on, the late one counts.
	earlyJournal = ownPrefix + "early"
	lateJournal  = ownPrefix + "late"
)

func isOwn(table string) bool { return strings.HasPrefix(table, ownPrefix) }

// stageOf names the table that is filled to take the place of another.
func stageOf(table string) string { return ownPrefix + policy.Digest("stage", table)[:16] }

// A journal lists the objects that an undo owes: each is to be made if it is missing. A table is made from its stage.
type journal struct {
	owed image
	// own are the undo's tables that are there.
	own []string
}

func hasJournal(listed []listing) bool {
	return slices.ContainsFunc(listed, func(l listing) bool { return isOwn(l.name) })
}

func (s *session) writeJournal(name string, owed image) {
	s.do("CREATE TABLE "+name+" (position INT PRIMARY KEY, object LONGBLOB) ENGINE = InnoDB", "BEGIN")
	for i, o := range owed {
		text, err := json.Marshal(o)
		s.fail(err)
		s.do(fmt.Sprintf("INSERT INTO %s VALUES (%d, _binary%s)", name, i, literal(string(text))))
	}
	s.do("COMMIT")
}

func (s *session) readJournal(listed []listing) (j journal) {
	for _, l := range listed {
		if isOwn(l.name) {
			j.own = append(j.own, l.name)
		}
	}
	for _, name := range []string{earlyJournal, lateJournal} {
		if slices.Contains(j.own, name) {
			for _, text := range s.column("SELECT object FROM " + name + " ORDER BY position") {
				o := &object{}
				s.fail(json.Unmarshal([]byte(text), o))
				j.owed = append(j.owed, o)
			}
			break
		}
	}
	return j
}

// due returns what is owed to a database that has some objects.
func (j journal) due(m image) (due image) {
	for _, o := range j.owed {
		switch {
		case m.find(o.id()) != nil:
		case o.Kind == aTable && !slices.Contains(j.own, stageOf(o.Name)):
		case o.Kind == aTrigger && m.table(o.On) == nil && due.table(o.On) == nil:
		default:
			due = append(due, o)
		}
	}
	return due
}

// over returns a database's objects as they will be once the journal is finished.
func (j journal) over(m image) image {
	for _, o := range j.due(m) {
		if m = append(m, o); o.Kind == aTable {
			o.source = stageOf(o.Name)
		}
	}
	return m
}

// excludeOtherUndos lasts as long as the session. It also waits until the server is done with the last statement of an undo that was killed.
func (s *session) excludeOtherUndos() {
	if s.row("SELECT GET_LOCK(" + literal(stageOf(s.identity())) + ", 10)")[0] != "1" {
		s.fail(errors.New("another undo is at work in it"))
	}
}

// finish makes what is owed, and then drops the undo's own tables.
func (s *session) finish() {
	listed := s.listTables()
	j := s.readJournal(listed)
	if len(j.own) == 0 {
		return
	}
	due := j.due(s.readObjects(listed))
	var unmade error
	for _, t := range due.of(aTable) {
		s.promote(t)
		unmade = cmp.Or(unmade, s.createAll(due.triggersOn(t.Name)))
	}
	unmade = cmp.Or(unmade, s.createAll(due.where(func(o *object) bool { return o.Kind != aTable && due.table(o.On) == nil })))
	rest := slices.DeleteFunc(j.own, func(name string) bool { return name == earlyJournal })
	for _, name := range append(rest, earlyJournal) { // without the early journal, the stages would count
		s.do("DROP TABLE IF EXISTS " + identifier(name))
	}
	s.fail(unmade)
}

// createAll makes each view after those that it reads. A view or a trigger that uses what is gone can never be made, which is the error that it returns.
func (s *session) createAll(objects image) (unmade error) {
	for len(objects) > 0 {
		var waiting image
		unmade = nil
		for _, o := range objects {
			s.do(o.Settings)
			if refusal := s.attempt(string(o.SQL), unknownTable, unknownColumn, unknownRoutine, brokenView); refusal != nil {
				unmade, waiting = fmt.Errorf("%s can't be made again: %w", s.title(o.id()), refusal), append(waiting, o)
			}
			s.do(usualSettings)
		}
		if len(waiting) == len(objects) {
			break
		}
		objects = waiting
	}
	return unmade
}

// splitDefinition takes from a table's definition the constraints whose names must be unique in the whole database.
func (s *session) splitDefinition(t *object) (rest string, constraints []string) {
	const lead = "  CONSTRAINT `"
	lines := definitionLines(strings.TrimPrefix(string(t.SQL), "CREATE TABLE "+t.sql()))
	lines = slices.DeleteFunc(lines, func(line string) bool {
		named := strings.HasPrefix(line, lead) && (strings.Contains(line, "` FOREIGN KEY (`") || !s.isMariaDB)
		if named {
			constraints = append(constraints, strings.TrimSuffix(line, ","))
		}
		return named
	})
	if end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, ")") }); end > 0 {
		lines[end-1] = strings.TrimSuffix(lines[end-1], ",")
	}
	return strings.Join(lines, "\n"), constraints
}

// definitionLines takes a line break in a name or a string for a part of that.
func definitionLines(definition string) (lines []string) {
	start, quote := 0, byte(0)
	for i := 0; i < len(definition); i++ {
		switch c := definition[i]; {
		case quote == 0 && c == '\n':
			lines, start = append(lines, definition[start:i]), i+1
		case quote == 0 && (c == '`' || c == '\''):
			quote = c
		case quote == '\'' && c == '\\':
			i++
		case c == quote:
			quote = 0
		}
	}
	return append(lines, definition[start:])
}

// stage makes and fills the table that is to take the place of t.
func (s *session) stage(t *object) {
	name := stageOf(t.Name)
	definition, constraints := s.splitDefinition(t)
	s.do("CREATE TABLE " + name + definition)
	s.setCounter(name, t)
	if t.hasTransactions() { // a server that numbers its transactions allows no other table in one
		s.do("BEGIN")
	}
	s.insert(name, t, s.rowsOf(t.Copy))
	s.do("COMMIT")
	for _, c := range constraints {
		if _, test, ok := strings.Cut(c, "` CHECK "); ok && !strings.Contains(c, "NOT ENFORCED") && len(s.rows("SELECT 1 FROM "+name+" WHERE NOT "+test+" LIMIT 1")) > 0 {
			s.fail(fmt.Errorf("later rows of %s would fail one of its old checks", s.label(t.Name)))
		}
	}
}

// promote gives a stage the constraints and the name of its table, which is gone.
func (s *session) promote(t *object) {
	name := stageOf(t.Name)
	if _, constraints := s.splitDefinition(t); constraints != nil {
		if _, present := s.splitDefinition(s.readTable(name)); present == nil {
			s.do("ALTER TABLE " + name + " ADD" + strings.Join(constraints, ", ADD"))
		}
	}
	s.do("RENAME TABLE " + name + " TO " + t.sql())
}
