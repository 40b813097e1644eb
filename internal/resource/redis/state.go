package redis

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"backstay/internal/resource"
	"backstay/internal/resource/rows"
)

// A state is a server as it was at one time. Its JSON is part of the ledger's format.
type state struct {
	// Server tells it from any other on this machine. At is in milliseconds since 1970.
	Server string `json:"server"`
	At     int64  `json:"at"`
	// Keys has a row for each key: its database, its name, when it expires, and its value as DUMP gives it.
	Keys rows.Copy `json:"keys"`
	// Shared is set if other clients had been at work since the state before.
	Shared   bool              `json:"shared,omitempty"`
	Visitors resource.Visitors `json:"visitors,omitzero"`
	// Stamp changes with every write.
	Stamp string `json:"stamp"`
}

func keyFields() []int { return []int{0, 1} }

// A key is a row's first two fields, as they are spelled there.
type key struct{ database, quoted string }

func spellRow(database, name string, expiry int64, value []byte) string {
	return fmt.Sprintf("%s\t%q\t%d\t%s", database, name, max(expiry, 0), base64.StdEncoding.EncodeToString(value))
}

func parseKey(row string) (k key, rest []string) {
	fields := strings.Split(row, "\t")
	return key{fields[0], fields[1]}, fields[2:]
}

func (k key) name() string {
	name, _ := strconv.Unquote(k.quoted) // we quoted it
	return name
}

// alive returns those of a key's rows that have not expired by a time.
func alive(versions []string, at int64) []string {
	return slices.DeleteFunc(slices.Clone(versions), func(row string) bool {
		_, rest := parseKey(row)
		return number(rest[0]) > 0 && number(rest[0]) <= at
	})
}

func (s *session) server() string { return s.dir + ":" + s.info["tcp_port"] }

// databases returns the numbers of those that have keys.
func (s *session) databases() (numbers []string) {
	for _, name := range slices.Sorted(maps.Keys(s.info)) {
		if n, ok := strings.CutPrefix(name, "db"); ok && strings.HasPrefix(s.info[name], "keys=") {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// stamp is made of the count of writes since the server last saved itself, and all that shows when that count has started again.
// It is empty if that could yet happen unseen.
func (s *session) stamp() string {
	if s.info["rdb_saves"] == "" && number(s.info["server_time_usec"])/1e6 <= number(s.info["rdb_last_save_time"])+1 {
		return ""
	}
	stamp := fmt.Sprintln(s.info["run_id"], s.info["rdb_changes_since_last_save"], s.info["rdb_last_save_time"], s.info["rdb_saves"])
	for _, n := range s.databases() {
		stamp += n + "=" + pairs(strings.Split(s.info["db"+n], ","), "=")["keys"] + " "
	}
	return stamp
}

// look saves the server, unless nothing has been written since an earlier state, which may be nil.
func (r *server) look(ctx context.Context, earlier *state) (*state, error) {
	s, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.vet(); err != nil {
		return nil, err
	}
	now := &state{Server: s.server(), Stamp: s.stamp(), Visitors: s.visitors()}
	if earlier != nil && earlier.Stamp == now.Stamp && now.Stamp != "" {
		now.Keys = earlier.Keys
	} else {
		now.Keys.Blob, err = r.store.Put(ctx, func(w io.Writer) error {
			buffered := bufio.NewWriterSize(w, 64<<10)
			err := s.eachRow(func(row string) {
				now.Keys.Rows++
				_, _ = buffered.WriteString(row + "\n") // the flush reports it
			})
			return cmp.Or(err, buffered.Flush())
		})
	}
	now.At = time.Now().UnixMilli()
	return now, err
}

// noSuchKey is the expiry of a key that does not exist.
const noSuchKey = -2

// batch is how many keys are asked about at once.
const batch = 500

// eachRow visits every key once, in order.
func (s *session) eachRow(visit func(row string)) error {
	for _, database := range s.databases() {
		if _, err := s.Do("SELECT", database); err != nil {
			return err
		}
		names, err := s.names()
		if err != nil {
			return err
		}
		if err := s.read(database, names, visit); err != nil {
			return err
		}
	}
	return nil
}

// names lists the keys of the selected database.
func (s *session) names() (all []string, _ error) {
	for cursor := ""; cursor != "0"; {
		var found []string
		reply, err := redis.Values(s.Do("SCAN", cmp.Or(cursor, "0"), "COUNT", batch))
		if err == nil {
			_, err = redis.Scan(reply, &cursor, &found)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// read visits the rows of those keys of the selected database that exist.
func (s *session) read(database string, names []string, visit func(row string)) error {
	for some := range slices.Chunk(names, batch) {
		expiries, err := s.expiries(some)
		if err != nil {
			return err
		}
		values, err := s.askEach(some, "DUMP")
		if err != nil {
			return err
		}
		for i, name := range some {
			if value, exists := values[i].([]byte); exists && expiries[i] != noSuchKey {
				visit(spellRow(database, name, expiries[i], value))
			}
		}
	}
	return nil
}

// askEach sends a command for each key, which is its last argument.
func (s *session) askEach(names []string, command string, args ...any) ([]any, error) {
	for _, name := range names {
		if err := s.Send(command, append(args, name)...); err != nil {
			return nil, err
		}
	}
	replies, err := redis.Values(s.Do(""))
	return replies, cmp.Or(err, firstRefusal(replies))
}

// expiryScript stands in for PEXPIRETIME. It is exact, since it asks until the clock has stood still meanwhile.
const expiryScript = `
	local function now() local t = redis.call('TIME') return t[1] * 1000 + math.floor(t[2] / 1000) end
	while true do
		local at, left = now(), redis.call('PTTL', KEYS[1])
		if left < 0 then return left elseif now() == at then return at + left end
	end`

// expiries returns when each key expires, which is negative for one that never does.
func (s *session) expiries(names []string) ([]int64, error) {
	if s.version() < 7 {
		return redis.Int64s(s.askEach(names, "EVAL", expiryScript, 1))
	}
	return redis.Int64s(s.askEach(names, "PEXPIRETIME"))
}

func firstRefusal(replies []any) error {
	for _, reply := range replies {
		if refusal, ok := reply.(redis.Error); ok {
			return refusal
		}
	}
	return nil
}
