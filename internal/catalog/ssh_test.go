package catalog

import "testing"

func TestRemoteShellsAndCopies(t *testing.T) {
	newHome(t).check([]check{
		{"ssh -NL 1:a:1 example.com", ""},
		{"ssh example.com", ""},
		{"ssh dev@example.com 'uptime; df -h'", ""},
		{"ssh example.com -p 22 docker ps", ""},
		{"rsync -an --delete src/ example.com:/", ""},
		{"ssh-keygen -lf a", ""},
		{"ssh -i ~/.ssh/id_rsa example.com dropdb shop", "remote-destroy"},
		{"ssh example.com <<< house-tool", "remote-destroy"},
		{"scp README.md example.com:", "remote-destroy"},
		{"rsync -a --delete --ignore-existing src/ example.com:/", "remote-destroy"},
		{"sftp example.com <<< 'rm a'", "remote-destroy"},
		{"rsync -a --ignore-existing src example.com:a", "remote-add"},
		{"scp .env example.com:", "remote-destroy, send-credential"},
		{"scp example.com:/srv/a data", "overwrite data/a"},
		{"rsync -a --delete src/ data/", "delete data"},
		{"rsync -a --delete src data", "delete data/src"},
		{"rsync -a src/ data", "overwrite data/a.js, overwrite data/b.js"},
		{"rsync --remove-source-files README.md data", "overwrite data/README.md, delete README.md"},
		{"ssh-keygen -N '' -f key", "overwrite key, overwrite key.pub"},
		{`ssh host docker compose up -d`, "remote-add"},
		{`ssh host 'ss -tlnp; java -version'`, ""},
		{`rsync -a --ignore-existing ~ host:`, "remote-add, send-credential"},
		{`rsync -a --ignore-existing --exclude .env . host:`, "remote-add"},
		{"ssh host 'git status; git fetch --prune; git pull'", "remote-add"},
	})
}
