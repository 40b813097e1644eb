package sqltext

import (
	"slices"
	"strings"

	"backstay/internal/effect"
)

// A link is a way in which a write to one table goes on to another.
type link struct {
	from string
	on   effect.Writing
	// columns, if there are any, are those of which one must be set.
	columns []string
	// to is empty if that may be any table.
	to   string
	does effect.Writing
}

// Follow returns a claim with the tables that its writes reach through the foreign keys and partitions of some schemas.
// If they reach a trigger, a rule or a view, it is partial.
func Follow(claim effect.Claim, d Dialect, schemas ...string) effect.Claim {
	var links []link
	for _, schema := range slices.Compact(schemas) {
		for s := (scanner{Dialect: d, rest: schema}); s.rest != ""; {
			p, _ := s.phrase()
			links = append(links, p.links()...)
		}
	}
	claim = claim.Clone()
	isSet := func(column string) bool { return claim.Has(effect.Updates, effect.Column(column)) }
	for grown := true; grown; {
		grown = false
		for _, l := range links {
			switch {
			case !claim.Has(l.on, l.from) || l.columns != nil && !slices.ContainsFunc(l.columns, isSet):
			case l.to == "":
				claim.Partial = true
			case claim.Add(l.does, l.to):
				grown = true
			}
		}
	}
	return claim
}

func (p phrase) links() []link {
	switch kind := p.find("table view trigger rule function procedure event"); {
	case !p.is(0, "create alter") || kind < 0:
	case p.is(kind, "table"):
		return p.tableLinks(p.tableAt(kind + 1))
	case p.is(kind, "view"):
		return []link{{from: p.tableAt(kind + 1), on: effect.Rewrites}}
	case p.is(kind, "rule"):
		return []link{{from: p.tableAt(p.find("to") + 1), on: effect.Rewrites}}
	case p.is(kind, "trigger") && p.is(0, "create"):
		head, l := p[:p.find("on")+1], link{from: p.tableAt(p.find("on") + 1)}
		for events, w := range map[string]effect.Writing{"insert": effect.Inserts, "update": effect.Updates, "delete truncate": effect.Deletes} {
			if head.find(events) > 0 {
				l.on |= w
			}
		}
		return []link{l}
	}
	return nil
}

func (p phrase) tableLinks(table string) (all []link) {
	var relatives []string
	for i := range p {
		switch {
		case p.is(i, "references"):
			all = append(all, p[i:].foreignKey(table)...)
		case p.is(i, "partition") && p.is(i+1, "of"), p.is(i, "attach") && p.is(i+1, "partition"):
			relatives = append(relatives, p.tableAt(i+2))
		case p.is(i, "inherits"):
			relatives = append(relatives, p.objects(i+2)...)
		}
	}
	for _, other := range relatives {
		for _, w := range []effect.Writing{effect.Deletes, effect.Updates, effect.Inserts} {
			all = append(all, link{from: table, on: w, to: unqualified(other), does: w}, link{from: unqualified(other), on: w, to: table, does: w})
		}
	}
	return all
}

// foreignKey reads a phrase that starts with REFERENCES. Whatever its action, a truncation may cascade.
func (p phrase) foreignKey(child string) []link {
	parent, i := p.objectAndEnd(1)
	deletion := link{from: unqualified(parent), on: effect.Deletes, to: child, does: effect.Deletes}
	update := link{from: deletion.from, on: effect.Updates, to: child}
	if p.is(i, "(") {
		update.columns = p.objects(i + 1)
		i += 2 * len(update.columns)
	}
	for ; i < len(p) && !p.is(i, ", references"); i++ {
		if p.is(i, "delete") && p.is(i+1, "set") {
			deletion.does |= effect.Updates
		} else if p.is(i, "update") && p.is(i+1, "cascade set") {
			update.does = effect.Rewrites // it may be the child's key too
		}
	}
	return []link{deletion, update}
}

func (p phrase) tableAt(i int) string {
	for p.is(i, "if not exists") {
		i++
	}
	return unqualified(p.object(i))
}

func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
