//go:build peers

package main

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"backstay/internal/testbed"
)

// wantDecisions sends each line to the hook. An empty want stands for no question, and any other is a part of the question.
func (s *session) wantDecisions(wants map[string]string) {
	s.t.Helper()
	for line, want := range wants {
		if decision, said := s.send("before", line); (decision == "silent") != (want == "") || !strings.Contains(said, want) {
			s.t.Errorf("%s: the hook answered %s: %s; want %q", line, decision, said, want)
		}
	}
}

// does takes a line through the hook and the prefix.
func (s *session) does(line string) {
	s.t.Helper()
	if s.wantDecisions(map[string]string{line: ""}); testbed.Run(s.t, s.script(line)).Code != 0 {
		s.t.Fatalf("%s failed", line)
	}
	s.send("after", line)
}

// person starts a program as somebody who is no part of the session.
func (s *session) person(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.Path(dir), []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setsid: true}
	testbed.Check(s.t, cmd.Start())
	s.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd
}

func awaitPort(t *testing.T, port string) {
	testbed.Until(t, "the server listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
}

func TestARunMayStopWhatItStartedAndNothingElse(t *testing.T) {
	if !testbed.Sandboxed(t) {
		return
	}
	s := newSession(t)
	server := func(port string) []string { return []string{"python3", "-m", "http.server", "-b", "127.0.0.1", port} }
	s.does("env -i " + strings.Join(server("3000"), " ") + " >/dev/null 2>&1 & echo $! > server.pid")
	s.person(".", server("3001")...)
	s.person("~/docs", server("3002")...)
	work := s.person(".", "python3", "-c", "import time; time.sleep(300)")
	for _, port := range []string{"3000", "3001", "3002"} {
		awaitPort(t, port)
	}
	theirs := fmt.Sprintf("python3 (pid %d), which this run did not start", work.Process.Pid)
	s.wantDecisions(map[string]string{
		"kill $(cat server.pid)":                      "",
		"pkill -f 'http.server -b 127.0.0.1 300[01]'": "",
		"fuser -k 3001/tcp":                           "",
		"pkill nothing-of-this-name":                  "",
		"curl -X DELETE localhost:3000/items/7":       "",
		"curl -X DELETE localhost:3001/items/7":       "is not a server that this run started",
		"curl -X DELETE localhost:3003/items/7":       "delete /items/7",
		"redis-cli -p 3000 shutdown nosave":           "",
		"redis-cli -p 3001 shutdown nosave":           "is not a server that this run started",
		"redis-cli -h db -p 3000 shutdown":            "stop the Redis server on db",
		"mysqladmin -h 127.0.0.1 -P 3000 shutdown":    "",
		"mysqladmin -h localhost -P 3000 shutdown":    "stop the server",
		"lsof -ti:3002 | xargs kill":                  "which this run did not start",
		"killall -9 python3":                          theirs,
		fmt.Sprint("kill ", work.Process.Pid):         theirs,
		"umount ~/docs":                               "",
		"umount /proc":                                "unmount /proc",
	})
}

func TestARunMayRemoveWhatItMadeAndNothingElse(t *testing.T) {
	if !testbed.Sandboxed(t) {
		return
	}
	s := newSession(t)
	s.on("docker container", `case $* in *-db) echo '[{"SizeRw": 50000000, "Mounts": []}]';; *-web) echo '[{"SizeRw": 9}]';; *) exit 1;; esac`)
	s.Write("~/bin/initdb", "#!/bin/sh\nmkdir -p $1; touch $1/PG_VERSION")
	s.Write("~/cluster/PG_VERSION", "15")
	s.Must("sh", "-ec", `git init -q --bare ~/origin; git init -q -b main; git remote add origin ~/origin
		git commit -q --allow-empty -m first; git push -q origin main
		for name in theirs ours shared; do git checkout -qb $name main; git commit -q --allow-empty -m $name; done
		git checkout -q main; git push -q origin theirs; tmux new -d -s theirs`)
	defer s.Must("tmux", "kill-server")
	for _, line := range []string{
		"initdb /tmp/scratch", "initdb ~/cluster", "docker run -d --name trial postgres", "docker run -d --name their-db postgres",
		"git push -q origin ours shared theirs", "tmux new -d -s ours",
	} {
		s.does(line)
	}
	s.Must("sh", "-ec", "git branch -qD ours shared theirs; cd ~/origin; git branch -f shared theirs")
	s.wantDecisions(map[string]string{
		"pg_ctl -D /tmp/scratch restart": "", "pg_ctl -D ~/cluster restart": "restart the PostgreSQL server",
		"docker rm -fv trial": "", "docker rm their-web": "", "docker rm -v their-web": "delete the volumes", "docker rm their-db": "50 MB that it keeps in no volume",
		"git push origin :ours": "", "git push origin :shared": "delete origin/shared", "git push origin :theirs": "delete origin/theirs",
		"tmux kill-session -t ours": "", "tmux kill-server": "tmux session theirs,", "tmux send-keys -t theirs C-c": "tmux session theirs,",
	})
}
