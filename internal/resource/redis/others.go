package redis

import (
	"context"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"backstay/internal/effect"
	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// Changes implements [resource.Divisible].
func (r *server) Changes(ended resource.Record) ([]resource.Change, error) {
	s, err := resource.Across[state]([]resource.Record{ended})
	if err != nil {
		return nil, err
	}
	return r.changes(s)
}

// Parts implements [resource.Divisible].
func (r *server) Parts(ended resource.Record) (names []string, _ error) {
	s, err := resource.Across[state]([]resource.Record{ended})
	if err != nil {
		return nil, err
	}
	m, err := rows.NewMerge(r.store, s.Before.Keys, s.After.Keys, keyFields())
	for spelled := range m {
		names = append(names, spellKey(spelled))
	}
	return names, err
}

// Narrow implements [resource.Divisible].
func (r *server) Narrow(ctx context.Context, ended resource.Record) (resource.Record, error) {
	s, err := resource.Across[state]([]resource.Record{ended})
	if err != nil {
		return ended, err
	}
	own := func(row string) effect.Writing { return ended.Claim.On(spellKey(row)) }
	// The old versions of the keys that it may have deleted give way to whatever others have written.
	deletable, err := rows.Without(ctx, r.store, s.Before.Keys, func(row string) bool { return own(row) == 0 })
	if err != nil {
		return ended, err
	}
	theirs, err := rows.Without(ctx, r.store, s.After.Keys, func(row string) bool { return own(row)&effect.Inserts != 0 })
	if err != nil {
		return ended, err
	}
	if s.Before.Keys, err = rows.Union(ctx, r.store, deletable, theirs, keyFields()); err != nil {
		return ended, err
	}
	s.Before.At = s.After.At
	narrowed, err := record(s)
	narrowed.Claim = ended.Claim
	return narrowed, err
}

// signIn lets a session be left out of the count of visitors, by any process: the server counts this command, and other clients have little use for it.
const signIn = "lastsave"

// clients returns what the server says of each, Backstay aside.
func (s *session) clients() (all []map[string]string, _ error) {
	list, err := redis.String(s.Do("CLIENT", "LIST"))
	for line := range strings.Lines(list) {
		if c := pairs(strings.Fields(line), "="); c["name"] != clientName {
			all = append(all, c)
		}
	}
	return all, err
}

// visitors needs no error: a server that hides its clients counts as shared.
func (s *session) visitors() (v resource.Visitors) {
	info, _ := redis.String(s.Do("INFO", "all"))
	counters := pairs(strings.Split(info, "\r\n"), ":")
	v.Count = number(counters["total_connections_received"]) - number(pairs(strings.Split(counters["cmdstat_"+signIn], ","), "=")["calls"])
	clients, _ := s.clients()
	for _, c := range clients {
		v.Present = append(v.Present, c["id"])
	}
	return v
}

// wasShared reports whether another client may have been at work during a span.
func (r *server) wasShared(ctx context.Context, during span) bool {
	s, err := r.connect(ctx)
	if err != nil {
		return true
	}
	defer s.close()
	return r.project.HadVisitors(during.Before.Visitors, during.After.Visitors) || resource.Lingers(func() bool {
		clients, err := s.clients()
		for _, c := range clients {
			if time.Duration(number(c["idle"]))*time.Second <= time.Since(time.UnixMilli(during.Before.At))+time.Second {
				return true
			}
		}
		return err != nil
	})
}
