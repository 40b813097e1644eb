package ledger

import (
	"database/sql"
	"database/sql/driver"

	"backstay/internal/effect"
	"backstay/internal/policy"
	"backstay/internal/queue"
	"backstay/internal/resource"
)

type column struct{ table, name string }

// A shape is what a column holds, where its type in SQL does not say it all.
type shape struct {
	// check reports whether a stored value can be read.
	check func(stored any) error
	// standIn, if set, takes the place of a damaged value that its row is of use without. It claims the least that is safe.
	standIn driver.Valuer
}

func essential[T any]() shape {
	return shape{check: func(stored any) error { return document{new(T)}.Scan(stored) }}
}

func replacedBy[T any](standIn T) shape { return shape{essential[T]().check, document{standIn}} }

func flagReplacedBy(standIn int64) shape {
	return shape{func(stored any) error { return new(sql.NullBool).Scan(stored) }, sql.NullInt64{Int64: standIn, Valid: true}}
}

// shapes has every flag and every column of JSON. SQLite itself checks the types of the others.
var shapes = map[column]shape{
	{"entries", "effects"}:         replacedBy([]effect.Effect{{Kind: effect.Unknown}}),
	{"entries", "summary"}:         replacedBy(LostSummary),
	{"entries", "lasting"}:         replacedBy[[]string](nil),
	{"entries", "question"}:        replacedBy(Question{}),
	{"entries", "asked"}:           flagReplacedBy(1),
	{"entries", "unconfirmed"}:     flagReplacedBy(1),
	{"entries", "undone"}:          flagReplacedBy(0),
	{"entry_resources", "named"}:   flagReplacedBy(0),
	{"entry_resources", "changes"}: replacedBy[[]resource.Change](nil),
	{"entry_resources", "record"}:  essential[resource.Record](),
	{"latest_records", "record"}:   essential[resource.Record](),
	{"latest_records", "too_slow"}: flagReplacedBy(0),
	{"holds", "review"}:            essential[queue.Review](),
	{"holds", "result"}:            replacedBy(queue.HoldResult{}),
	{"provisionals", "review"}:     essential[queue.Review](),
	{"provisionals", "result"}:     replacedBy(queue.ProvisionalResult{}),
	{"grants", "terms"}:            essential[queue.Terms](),
	{"last_denials", "item"}:       essential[queue.Item](),
	{"advice", "advice"}:           essential[policy.Advice](),
	{"cleanups", "cleanup"}:        essential[Cleanup](),
	{"autopilot", "envelope"}:      essential[Autopilot](),
	{"audit", "event"}:             essential[queue.Event](),
}
