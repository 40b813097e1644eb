//go:build peers

package main

import (
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func TestRealRedisIsSavedBeforeItIsFlushed(t *testing.T) {
	t.Parallel()
	s, server := newSession(t), testbed.StartRedis(t)
	want := func(keys string) {
		t.Helper()
		if got := server.Do("exists cart; exists jobs; exists later"); got != keys {
			t.Fatalf("the keys are %s, and not %s", got, keys)
		}
	}
	server.Do("set cart boots; rpush jobs first second")
	s.exits(0, "run", "redis-cli", "-p", server.Port, "flushall").says("Redis: 2 keys deleted")
	server.Do("set later 1")
	s.exits(0, "undo", "--yes").says("restore +Redis: 2 keys")
	want("1 1 1")
	s.exits(0, "redo", "--yes")
	want("0 0 1")

	s.Write(".env", "REDIS_URL=redis://127.0.0.1:"+server.Port)
	s.job("redis-cli -p " + server.Port + " del later")
	s.exits(0, "undo", "--yes")
	want("0 0 1")
	s.exits(127, "run", "redis-cli", "-u", "redis://"+testbed.Tunnel(t, server.Port), "flushall")
}

func TestRealSQLiteGoesBackByRowsWhileItIsOpen(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	server := s.openNotes("db.sqlite3")
	server.add()
	server.add()
	s.exits(0, "run", "sqlite3", "db.sqlite3", "delete from notes where id = 1").says("notes in db.sqlite3: 1 row deleted")
	server.add()
	s.exits(0, "undo", "--yes").says("restore +notes in db.sqlite3: 1 row")
	server.want(3)
	s.exits(0, "redo", "--yes")
	server.want(2)

	if _, told := s.job("sqlite3 db.sqlite3 'drop table notes'"); !strings.Contains(told, "may be another client's work") {
		t.Errorf("with a server at work, the agent is told %q", told)
	}
	s.exits(0, "undo", "--yes").says("other clients were at work")
	server.want(2)
}
