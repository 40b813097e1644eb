package catalog

import "testing"

func TestWrappersStartTheirCommand(t *testing.T) {
	var plain, opaque []check
	for _, wrapper := range []string{
		"sudo -u root -E A=1", "doas", "runuser -u dev --", "env -u A B=2", "env -i -", "cross-env A=1", "timeout -k 5 60", "nice -n 5", "nice -5",
		"ionice -c3", "nohup", "setsid -f", "command time -p", "watch -n 1", "watch -x", "stdbuf -oL", "flock -w 3 /tmp/lock", "taskset -c 0",
		"strace -f -e trace=file", "caffeinate -i", "busybox", "xvfb-run -a -s '-screen 0'", "rtk", "rtk proxy", "script -q /dev/null",
	} {
		plain = append(plain, check{wrapper + " rimraf gone", "delete gone"})
	}
	for _, wrapper := range []string{
		"dotenv -e .env.none --", "dotenv run", "doppler run -p shop --", "op run --", "aws-vault exec prod --", "mise x node@22 --", "asdf exec",
		"conda run -n ml", "nix develop -c", "entr -r", "screen -dmS job", "tmux new -d -s job",
	} {
		opaque = append(opaque, check{wrapper + " rimraf gone", "delete gone, unknown ."})
	}
	newHome(t).check(append(plain, opaque...))
}

func TestWrappers(t *testing.T) {
	newHome(t).check([]check{
		{"env", ""},
		{"sudo -l rimraf gone", ""},
		{"env -C src rimraf a.js", "delete src/a.js"},
		{"env -S 'A=1 rimraf' gone", "delete gone"},
		{`env D=gone sh -c 'rimraf "$D"'`, "delete gone"},
		{"su - root -c 'rimraf gone'", "delete gone"},
		{"flock /tmp/lock -c 'rimraf gone'", "delete gone"},
		{"flock lock true", "create lock"},
		{"script -qc 'rimraf gone' /dev/null", "delete gone"},
		{"strace -o calls true", "overwrite calls"},
		{"chroot jail rimraf gone", "remote-destroy, unknown ."},
		{"direnv exec . rimraf gone", "delete gone, unknown ., named ."},
		{"nix-shell -p jq --run 'rimraf gone'", "delete gone, unknown ."},
		{"hyperfine -p 'rimraf gone' true", "delete gone, unknown ."},
		{"tmux send-keys -t job 'rimraf gone' Enter", "delete gone, unknown ."},
		{`tmux send-keys -t job "it's prose" Enter`, "unknown ."},
		{"tmux capture-pane -p", ""},
		{`X=a; export X; env -i sh -c 'rm -r "data$X$HOME"'`, "delete data"},
		{`env -u HOME sh -c 'rm "${HOME-gone}"'`, "delete gone"},
		{`sshpass -p x ssh host rm -r /srv`, "remote-destroy"},
	})
}

func TestSudoElevates(t *testing.T) {
	if effects := newHome(t).effects("sudo rimraf gone"); len(effects) != 1 || !effects[0].Elevated {
		t.Errorf("got %+v, want one elevated effect", effects)
	}
}
