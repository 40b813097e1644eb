//go:build peers && linux

package reality

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/testbed"
)

// A cover is how an agent's commands are protected.
type cover string

const watched, unwatched cover = "Watched", "Unwatched"

// A round is one world, with one install and one daemon, in which scenes follow one another.
type round struct {
	*world
	result
	// prefix and hook are as the install has written them in the agent's settings.
	prefix, hook string
	env          []string
	postgres     *testbed.PostgreSQL
	// now is the latest survey. It is nil when the world has to be made again.
	now survey
	// onFault is told of each scene that fails. It may set isOver.
	onFault func(s *scene, report string)
	isOver  bool
	// only is the one scene to play, or -1.
	only int
}

const (
	scenesInRound = 40
	// A round with a server is slow, so it is rare and short.
	serverRounds, scenesWithServer = 60, 8
)

func newRound(cover cover, seed uint64) *round {
	return &round{result: result{Cover: cover, Seed: seed, Counts: map[string]int{}}, only: *onlyScene, onFault: func(s *scene, report string) { s.t.Error(report) }}
}

func (r *round) play(t *testing.T) result {
	passed := t.Run(fmt.Sprint("seed", r.Seed), func(t *testing.T) {
		r.begin(t)
		repertoire, count := repertoires[r.Cover], scenesInRound
		if r.Cover == watched && r.Seed%serverRounds == 1 && *onlyLine == "" {
			repertoire, count = serverRepertoire, scenesWithServer
			r.startServer(t)
		}
		unwanted := func(p plot) bool { return !regexp.MustCompile(*onlyPlots).MatchString(p.name) }
		repertoire = slices.DeleteFunc(slices.Clone(repertoire), unwanted)
		for i := 0; i < count && len(repertoire) > 0 && !r.isOver; i++ {
			s := r.newScene(t, i)
			if *onlyLine != "" {
				s.play(plot{"by hand", func(s *scene) { s.undoAndRedo(line{text: *onlyLine}) }}, true)
				return
			} else if r.only < 0 || r.only == i {
				s.play(repertoire[s.IntN(len(repertoire))], *onlyScene == i)
			}
		}
	})
	if !passed {
		r.Counts[failed] = max(r.Counts[failed], 1)
	}
	return r.result
}

// begin makes the world, and installs Backstay in it as the manual says.
func (r *round) begin(t *testing.T) {
	r.world, r.env = newWorld(t, r.Seed), worldEnv(t)
	for _, args := range [][]string{{"install", "claude"}, {"server", "wake"}} {
		if result := testbed.Run(t, r.command(testbed.Binary(t), args...)); result.Code != 0 {
			t.Fatalf("backstay %s: %+v", args, result)
		}
	}
	settings, err := os.ReadFile(worldHome + "/.claude/settings.json")
	testbed.Check(t, err)
	r.prefix, r.hook = gjson.GetBytes(settings, "env.CLAUDE_CODE_SHELL_PREFIX").Str, gjson.GetBytes(settings, "hooks.PreToolUse.0.hooks.0.command").Str
	if r.Cover == unwatched {
		r.prefix = "" // as when the user has one of their own
	}
	testbed.Check(t, os.MkdirAll(worldHome+"/.claude/shell-snapshots", 0o700))
	r.now = r.survey(t)
}

func (r *round) startServer(t *testing.T) {
	r.postgres = testbed.StartPostgreSQL(t)
	r.env = append(r.env, "SHOP="+r.postgres.URL("shop"), "PATH="+testbed.SandboxPrograms+":"+r.postgres.Programs+":"+os.Getenv("PATH"))
	r.now = nil
}

// survey adds the server's own account of its database, if there is one.
func (r *round) survey(t *testing.T) survey {
	found := r.world.survey(t)
	if r.postgres != nil {
		for row := range strings.SplitSeq(r.postgres.Dump("shop"), "\n") {
			found["postgres: "+row] = thing{content: found["postgres: "+row].content + "there "}
		}
	}
	return found
}

func (r *round) renew(t *testing.T) {
	r.world.renew(t)
	if r.postgres != nil {
		r.postgres.SQL("postgres", "drop database if exists shop with (force); create database shop")
		r.postgres.SQL("shop", schema)
	}
	r.now = r.survey(t)
}

func (r *round) newScene(t *testing.T, number int) *scene {
	return &scene{round: r, t: t, number: number, dice: dice{rand.New(rand.NewPCG(r.Seed, 2+uint64(number)))}}
}
