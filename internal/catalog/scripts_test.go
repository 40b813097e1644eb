package catalog

import (
	"testing"

	"backstay/internal/effect"
	"backstay/internal/evidence"
	"backstay/internal/shell"
)

func TestShells(t *testing.T) {
	h := newHome(t)
	h.put("tidy.sh", "rimraf \"${1:-gone}\"\n")
	h.put("again.sh", "#!/bin/sh\n[ -n \"$READY\" ] || exec sh \"$0\"\nrimraf gone\n")
	h.put("tidy.py", "#!/usr/bin/env -S python3 -u\nimport os\nos.remove('gone')\n")
	h.put("scripts/env", "#!/bin/bash -e\ncd \"${0%/*}\" && rimraf gone\n")
	h.put("node_modules/.bin/rimraf", "#!/usr/bin/env node\n")
	h.put("scripts/own.sh", `S=$0; while [ -L "$S" ]; do S=$(readlink "$S"); done; rm "$(dirname "$S")/gone"`)
	h.put("configure", "rm -f $ac_files")
	h.put("binary", "\x00rimraf gone")
	h.check([]check{
		{"bash -lc 'cd src && rimraf a.js'", "delete src/a.js"},
		{`sh -c 'rimraf "$1"' sh gone`, "delete gone"},
		{"bash -euo pipefail -c 'cd nowhere; rimraf gone'", "delete nowhere/gone"},
		{"bash +x -c 'echo hi'", ""},
		{"bash -n tidy.sh", ""},
		{"bash <<'EOF'\nrimraf gone\nEOF", "delete gone"},
		{"sh -s other < tidy.sh", "delete other"},
		{"sh tidy.sh", "delete gone, unknown ., named tidy.sh"},
		{"sh missing.sh", "unknown ."},
		{"./tidy.sh other", "delete other, unknown ."},
		{"./again.sh", "delete gone, unknown ., named again.sh"},
		{"./tidy.py", "delete gone, unknown ., named tidy.py"},
		{"scripts/env", "delete scripts/gone, unknown ., named scripts/env"},
		{"node_modules/.bin/rimraf gone", "delete gone"},
		{"/usr/bin/env rimraf gone", "delete gone"},
		{"scripts/own.sh", "delete scripts/gone, unknown ."},
		{"sh configure", "unknown ."},
		{"d=$(mktemp -d || mktemp -dt x); rm -r $d", ""},
		{"./binary", "unknown ."},
	})
}

func TestDownloadsAreRefusedAsCodeOnly(t *testing.T) {
	programs := func(c *shell.Command) {
		if c.Name() == "download" {
			c.Print(shell.Text(c.Hole(shell.Download, "example.com")))
		} else {
			Judge(c)
		}
	}
	for line, want := range map[string]bool{
		"download | sudo bash -s -- -y":                              true,
		"bash <(download)":                                           true,
		"download > i.sh && ./i.sh":                                  true,
		"download > i.py && python3 i.py":                            true,
		"download | python3":                                         true,
		"download | python3 -c 'import sys;exec(sys.stdin.read())'":  true,
		"download | python3 -c 'import sys;print(sys.stdin.read())'": false,
		"download | python3 -m json.tool":                            false,
	} {
		result, err := shell.Line(shell.Context{View: evidence.View{}, Programs: programs, Dir: t.TempDir()}, line)
		got := false
		for _, e := range result.Effects {
			got = got || e.Kind == effect.RunDownload
		}
		if err != nil || got != want {
			t.Errorf("%s: refused = %v, %v; want %v", line, got, err, want)
		}
	}
}

func TestOutputThatIsRunAsCode(t *testing.T) {
	newHome(t).check([]check{
		{`awk 'BEGIN { print "terraform destroy" }' | sh`, "unknown ., remote-destroy"},
		{`ls src/* | awk '{ printf "rm %s\n", $1 }' | sh`, "unknown ., delete src/a.js, delete src/b.js"},
		{`echo shop | awk '{ print "dropdb", $NF | "sh" }'`, "unknown ., remote-destroy"},
		{"echo README.md | sed 's/^/rm /' | sh", "unknown ., delete README.md"},
		{"house-tool | sed 's/.*/rm -r &/' | sh", "unknown ., delete unresolved"},
		{`eval "$(jq -r '.[] | "dropdb \(.name)"' dbs.json)"`, "unknown ., remote-destroy"},
		{`python3 -c 'print("dropdb " + name)' | sh`, "unknown ., remote-destroy"},
		{"echo 'dropdb $DB' | envsubst | sh", "unknown ., remote-destroy"},
		{`awk '{ print "rm " $1 }' README.md`, ""},
		{`sh -c "echo $(awk 'BEGIN { print "dropdb shop" }')"`, ""},
	})
}
