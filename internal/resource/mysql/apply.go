package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// work is the difference between a live database and its target.
type work struct {
	live, target image
	// rewritten tables get other rows within one transaction, and staged ones are made anew. Both are the target's.
	rewritten, staged image
	// going are the live objects that are dropped, and owed are the target's that are made after that.
	going, owed image
}

func workFor(live, target image) work {
	w := work{live: live, target: target}
	for _, t := range target.of(aTable) {
		switch is := live.table(t.Name); {
		case t.equals(is):
		case t.is(is) && t.hasTransactions():
			w.rewritten = append(w.rewritten, t)
		default:
			w.staged = append(w.staged, t)
		}
	}
	differsFrom := func(other image) func(*object) bool {
		return func(o *object) bool {
			switch o.Kind {
			case aDatabase, aGrant, aSequence:
				return false
			case aTable:
				return w.staged.table(o.Name) != nil || other.table(o.Name) == nil
			case aTrigger: // they fire in the order in which they are made, so those of a table come and go together
				return w.staged.table(o.On) != nil || !slices.EqualFunc(live.triggersOn(o.On), target.triggersOn(o.On), (*object).is)
			}
			return !o.is(other.find(o.id()))
		}
	}
	w.going, w.owed = live.where(differsFrom(target)), target.where(differsFrom(live))
	return w
}

// apply turns the live database into the target. Wherever it is killed, each table has all its old rows or all its new ones.
func (s *session) apply(live, target image) {
	w := workFor(live, target)
	s.finish()
	s.prepareDatabase(live.database(), target.database())
	s.applySequences(w)
	s.replace(w)
	s.applyGrants(w)
	if target.database() == nil && live.database() != nil {
		if len(s.listTables()) > 0 {
			s.fail(resource.ErrOutdated)
		}
		s.do("DROP DATABASE " + identifier(s.name))
	}
}

func (s *session) prepareDatabase(is, wanted *object) {
	switch {
	case wanted == nil || wanted.is(is):
	case is == nil:
		s.do(string(wanted.SQL))
		s.use()
	default:
		s.do(strings.Replace(string(wanted.SQL), "CREATE", "ALTER", 1))
	}
}

// applySequences comes before the tables, whose defaults may need them. The server lets a sequence only move on.
func (s *session) applySequences(w work) {
	for _, q := range w.target.of(aSequence) {
		is := w.live.find(q.id())
		if !q.is(is) {
			s.do(strings.Replace(string(q.SQL), "CREATE", "CREATE OR REPLACE", 1))
		}
		if !q.is(is) || is.Counter < q.Counter {
			s.do(fmt.Sprintf("DO SETVAL(%s, %d, 0)", q.sql(), q.Counter))
		}
	}
}

func (s *session) replace(w work) {
	var paused image
	for _, t := range w.rewritten {
		paused = append(paused, w.live.triggersOn(t.Name)...)
	}
	journalled := len(paused)+len(w.going)+len(w.owed) > 0
	if journalled {
		s.writeJournal(earlyJournal, paused)
		s.writeJournal(lateJournal, w.owed)
	}
	for _, t := range w.staged {
		s.stage(t)
	}
	s.ctx = context.WithoutCancel(s.ctx) // what follows is short, and is best not left half done
	s.lock(w, journalled)
	s.rewriteAll(w, paused)
	if journalled {
		s.drop(w.going)
	}
	failure := s.err
	s.err = nil
	s.do("ROLLBACK", "UNLOCK TABLES", "SET autocommit = 1", usualSettings)
	s.finish()
	if failure != nil {
		s.err = failure
	}
	for _, o := range w.live {
		if wanted := w.target.find(o.id()); o.Kind == aSequence && wanted == nil {
			s.do("DROP SEQUENCE " + o.sql())
		} else if o.Kind == aTable && wanted != nil && w.staged.table(o.Name) == nil && wanted.Counter != o.Counter {
			s.setCounter(o.Name, wanted)
		}
	}
}

// drop is the step after which the late journal counts. It ends the lock.
func (s *session) drop(going image) {
	// Once it has dropped a locked child with its parent, MySQL tries to open that again, and complains.
	complaint := s.attempt("DROP TABLE "+strings.TrimSuffix(earlyJournal+", "+list(going.of(aTable), ", ", (*object).sql), ", "), unknownTable)
	s.do("UNLOCK TABLES", "SET autocommit = 1")
	if complaint != nil && slices.ContainsFunc(s.listTables(), func(l listing) bool { return l.name == earlyJournal || going.table(l.name) != nil }) {
		s.fail(complaint)
	}
	for _, o := range going {
		if o.Kind != aTable {
			s.do("DROP " + o.Kind + " IF EXISTS " + o.sql())
		}
	}
}

// lock keeps every other client from the tables that are to change, and fails unless the plan still holds for them.
func (s *session) lock(w work, journalled bool) {
	var names []string
	if journalled {
		names = append(names, earlyJournal)
	}
	tables := w.live.of(aTable).where(func(t *object) bool { return w.going.table(t.Name) != nil || w.rewritten.table(t.Name) != nil })
	for _, t := range tables {
		names = append(names, t.sql())
	}
	if names == nil {
		return
	}
	for _, q := range w.target.of(aSequence) { // a default may use it
		names = append(names, q.sql())
	}
	s.do("SET autocommit = 0", "LOCK TABLES "+strings.Join(names, " WRITE, ")+" WRITE")
	for _, t := range tables {
		if !t.is(s.readTable(t.Name)) {
			s.fail(resource.ErrOutdated)
		} else if now := s.copyOut(t); now != t.Copy {
			s.fail(s.mustNotMeet(t, now, w.rewritten.table(t.Name)))
		}
	}
}

// mustNotMeet fails unless what has been written to a table since the plan leaves alone each row that the undo rewrites. A busy table never stands still.
func (s *session) mustNotMeet(planned *object, now rows.Copy, wanted *object) error {
	if wanted == nil || planned.Key == nil {
		return resource.ErrOutdated
	}
	since, err := rows.NewMerge(s.store, planned.Copy, now, planned.Key)
	if err != nil {
		return err
	}
	diff, err := rows.Compare(s.store, planned.Copy, wanted.Copy, planned.Key)
	for _, side := range []rows.Copy{planned.Copy, wanted.Copy} {
		if err == nil && side.Rows > 0 {
			err = diff.Each(side, func(row []byte) error {
				if since[rows.KeyOf(row, planned.Key)] != nil {
					return resource.ErrOutdated
				}
				return nil
			})
		}
	}
	return err
}

// rewriteAll can't switch triggers off, so it drops them for as long as their tables are locked.
func (s *session) rewriteAll(w work, paused image) {
	for _, trigger := range paused {
		s.do("DROP TRIGGER " + trigger.sql())
	}
	for _, t := range w.rewritten {
		s.rewrite(t, w.live.table(t.Name).Copy)
	}
	s.do("COMMIT")
	s.fail(s.createAll(paused))
}

// setCounter relies on the server to keep it above every row's number.
func (s *session) setCounter(table string, t *object) {
	if t.Counter > 0 {
		s.do(fmt.Sprintf("ALTER TABLE %s AUTO_INCREMENT = %d", identifier(table), t.Counter))
	}
}

// applyGrants gives no right to an account that is gone, and never makes one.
func (s *session) applyGrants(w work) {
	if s.isMariaDB {
		s.do("SET sql_mode = 'NO_AUTO_CREATE_USER'")
	}
	for _, g := range w.live.of(aGrant) {
		if w.target.find(g.id()) == nil {
			s.doUnless(g.Drop, noSuchGrant, noSuchTableGrant, noSuchRoutineGrant)
		}
	}
	present := image(s.readGrants()) // a routine that was made anew has lost its own
	for _, g := range w.target.of(aGrant) {
		if present.find(g.id()) == nil {
			s.doUnless("GRANT "+g.Name, unknownAccount, wouldCreateAccount, unknownTable, unknownColumn, unknownRoutine)
		}
	}
}
