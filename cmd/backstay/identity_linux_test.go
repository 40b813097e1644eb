//go:build peers

package main

import (
	"fmt"
	"testing"

	"backstay/internal/testbed"
)

// Each line runs as an ordinary account, whom modes bind, once as the gate reads it and once under a watch.
func TestUndoBringsBackWhatAFileIsBeyondItsBytes(t *testing.T) {
	if !testbed.Sandboxed(t) {
		return
	}
	const setup = `mkdir data ../outside; echo old > data/rows; echo old > near; ln near data/near; echo old > far; ln far ../outside/far
		mkfifo data/pipe; setfacl -m u:1000:r data/rows; setfacl -dm u:1000:rx data; echo old > sealed; chmod 400 sealed`
	const survey = `find . ../outside -printf '%p %y %m %n\n' | sort; getfacl -R . | sort; cat data/rows near data/near far sealed ../outside/far`
	for _, line := range []string{
		"rm -r data", "rm near far", "sed -i s/old/new/ near far", "shred -ux near", "shred -ux far", "echo new > near; rm data/near", "mv data/pipe pipe",
		"setfacl -b data/rows", "setfacl -k data", "setfacl -m u:1000:w near", "shred -fx sealed", "touch data/new; chmod 0 data",
		"mkdir -p new/inner; touch new/inner/file; chmod 600 new",
		`echo new >& 'a"b"'`, `g=near; declare -n f=g; f=far; mv "$g" ../outside/moved`, `find data data -name 'rows*' -exec mv {} {}.bak \;`,
	} {
		for _, door := range [][]string{{"run", "-c"}, {"watch", "--", "bash", "-c"}} {
			t.Run(fmt.Sprint(door[0], " ", line), func(t *testing.T) {
				s := newSite(t)
				s.Must("sh", "-ec", setup)
				want := s.Must("sh", "-ec", survey)
				s.exits(0, append(door, line)...)
				for _, how := range []string{"undo", "redo", "undo"} {
					s.exits(0, how, "--yes")
				}
				if got := s.Must("sh", "-ec", survey); got != want {
					t.Errorf("the files are\n%s\nwant\n%s", got, want)
				}
			})
		}
	}
}
