package catalog

import (
	"cmp"
	"slices"
	"strings"

	"backstay/internal/catalog/sqltext"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

var clouds = []program{
	{"aws", awsCLI},
	{"gcloud", gcloudCLI},
	{"az", azureCLI},
	{"gsutil s3cmd azcopy mc mcli rclone", storageTool},
	{"doctl hcloud linode-cli scw oci openstack neonctl pscale turso", hostingCLI},
	{"fly flyctl", flyCLI},
	{"heroku", herokuCLI},
	{"vercel", vercelCLI},
	{"netlify", netlifyCLI},
	{"wrangler", wranglerCLI},
	{"firebase", firebaseCLI},
	{"railway", railwayCLI},
	{"restic borg", backupTool},
}

func awsCLI(c *shell.Command) {
	cli := verbCLI{
		system: "AWS", verbAt: 2, dryRun: "--generate-cli-skeleton",
		grammar: grammar{valued: "--profile --region --output --query --endpoint-url --sql --color --ca-bundle --cli-read-timeout --cli-connect-timeout " + storageFlags},
		reads:   "configure/list* configure/get sts kms/encrypt kms/decrypt logs/start-query logs/start-live-tail sqs/receive-message",
		local:   "configure sso eks/update-kubeconfig s3api/get-object lambda/invoke",
		adds:    "sns/publish cloudwatch/put-metric-data logs/put-log-events events/put-events",
		changes: "ssm/send-command ec2/revoke-* ecs/execute-command", destroys: "s3api/put-object s3api/copy-object dynamodb/put-item dynamodb/update-item dynamodb/batch-write-item",
	}
	switch a := cli.split(c); {
	case slices.Contains(a.operands[:min(len(a.operands), 3)], "help"), len(a.operands) == 1 && shell.Known(a.operand(0)) && a.operand(0) != "configure":
	case among(a.operand(0), "athena rds-data redshift-data") && a.has("--query-string --sql"):
		s := sqlSession{c: c, dialect: sqltext.Postgres, where: databaseName("", cli.system)}
		s.run(a.values("--query-string --sql"), nil)
	case a.operand(0) == "configure" && among(a.operand(1), "set import"):
		c.DoWithin(effect.Overwrite, homeOf(c)+"/.aws", effect.Filter{Name: "c*"}) // config and credentials
	case a.operand(0) == "s3":
		a.operands = a.from(1)
		storageCommand(c, a)
	default:
		cli.judgeArgs(c, a)
	}
}

func gcloudCLI(c *shell.Command) {
	cli := verbCLI{
		system: "Google Cloud", dryRun: "-h", groups: "run deploy transfer",
		grammar: grammar{valued: "--project --account --configuration --zone --region --location --format --filter --verbosity --command --impersonate-service-account " + storageFlags},
		reads:   "topic config/list config/get* auth/list auth/print-* secrets/versions/access", adds: "pubsub/topics/publish",
		local: "auth config components container/clusters/get-credentials",
	}
	a := cli.split(c)
	if among(a.operand(0), "alpha beta") {
		a.operands = a.from(1)
	}
	switch {
	case a.operand(0) == "storage" && among(a.operand(1), "cp mv rm rsync"):
		a.operands = a.from(1)
		storageCommand(c, a)
	case a.operand(0) == "compute" && a.operand(1) == "ssh":
		sshRuns(c, a.operand(2), cmp.Or(a.value("--command"), strings.Join(a.from(3), " ")))
	default:
		cli.judgeArgs(c, a)
	}
}

func azureCLI(c *shell.Command) {
	cli := verbCLI{
		system: "Azure", grammar: grammar{valued: "--subscription -o --output --query -g --resource-group -n --name -m --method -u --url --uri -b --body -p --mode"},
		dryRun: "-h --what-if", groups: "backup monitor search snapshot tag", reads: "find deployment/group/what-if deployment/sub/what-if",
		local: "account/set config extension bicep aks/get-credentials", changes: "vm/run-command vm/open-port vm/deallocate",
	}
	switch a := cli.split(c); {
	case onlyRehearses(a, cli.dryRun):
	case a.operand(0) == "rest":
		httpRequest{method: cmp.Or(a.value("-m --method"), "GET"), bodies: a.values("-b --body")}.send(c, a.value("-u --url --uri"))
	case a.operand(0) == "deployment" && a.operand(2) == "create":
		c.Would(effect.RemoteDestroy, "apply a template in Azure, which can replace or delete resources")
	default:
		a.operands = slices.Concat(a.operands, a.values("-n"))
		cli.judgeArgs(c, a)
	}
}

func hostingCLI(c *shell.Command) {
	verbCLI{
		system: "the " + c.Name() + " account", grammar: grammar{valued: "-t --context -o --output --format --region --profile --org"}, dryRun: "-h",
		local: "auth context kubernetes/cluster/kubeconfig",
	}.judge(c)
}

func flyCLI(c *shell.Command) {
	cli := verbCLI{
		system: "Fly.io", grammar: grammar{valued: "-a --app -c --config -o --org -r --region -t -C --command"}, dryRun: "-h --build-only",
		reads: "proxy platform", lists: "releases", local: "auth config/save", destroys: "launch",
	}
	if a := cli.split(c); a.operand(0) == "ssh" && a.operand(1) == "console" {
		sshRuns(c, cmp.Or(a.value("-a --app"), "the Fly.io app"), a.value("-C --command"))
	} else {
		cli.judgeArgs(c, a)
	}
}

func herokuCLI(c *shell.Command) {
	cli := verbCLI{
		system: "Heroku", grammar: grammar{valued: "-a --app -r --remote -c --command --confirm -f --file"}, dryRun: "-h",
		lists: "apps addons config ps releases domains pg pg/backups redis access buildpacks features pipelines maintenance regions",
		local: "auth git local plugins", adds: "pg/backups/capture", destroys: "pg/push pg/copy",
	}
	switch a := cli.split(c); {
	case among(a.operand(0), "run run:detached") && !a.has("--help"):
		sshRuns(c, cmp.Or(a.value("-a --app"), "the Heroku app"), strings.Join(a.from(1), " "))
	case among(a.operand(0), "pg:psql psql"):
		s := sqlSession{c: c, dialect: sqltext.Postgres, where: databaseName("", cli.system)}
		s.run(a.values("-c --command"), a.values("-f --file"))
	default:
		cli.judgeArgs(c, a)
	}
}

// vercelCLI and netlifyCLI let a preview run: it gets an address of its own and replaces nothing.
func vercelCLI(c *shell.Command) {
	cli := verbCLI{system: "Vercel", grammar: grammar{valued: "-t -S --scope --cwd --target -e --env -b"}, dryRun: "-h -v --version", local: "switch", destroys: "redeploy"}
	switch a := cli.split(c); {
	case len(a.operands) > 0 && a.operand(0) != "deploy" && !c.IsDir(a.operand(0)), onlyRehearses(a, cli.dryRun):
		cli.judgeArgs(c, a)
	case a.has("--prod") || a.value("--target") == "production":
		c.Would(effect.RemoteDestroy, "replace the production site on Vercel")
	default:
		c.Would(effect.RemoteAdd, "deploy a preview to Vercel")
	}
}

func netlifyCLI(c *shell.Command) {
	cli := verbCLI{system: "Netlify", grammar: grammar{valued: "-s --site -d --dir -m --message"}, dryRun: "-h", local: "serve switch functions/serve"}
	if a := cli.split(c); a.operand(0) == "deploy" && !a.has("-p --prod*") {
		c.Opaque()
	} else {
		cli.judgeArgs(c, a)
	}
}

func wranglerCLI(c *shell.Command) {
	cli := verbCLI{system: "Cloudflare", grammar: grammar{valued: "-c --config -e --env --command --file --name"}, dryRun: "-h", local: "types pages/functions", destroys: "r2/object/put"}
	switch a := cli.split(c); {
	case a.has("--local"), a.operand(0) == "d1" && among(a.operand(1), "execute migrations") && !a.has("--remote"), a.operand(1) == "migrations", a.operand(2) == "get":
		c.Opaque()
	case a.operand(0) == "d1" && a.operand(1) == "execute":
		s := sqlSession{c: c, dialect: sqltext.SQLite, where: databaseName(a.operand(2), cli.system)}
		s.run(a.values("--command"), a.values("--file"))
	default:
		cli.judgeArgs(c, a)
	}
}

func firebaseCLI(c *shell.Command) {
	verbCLI{
		system: "Firebase", grammar: grammar{valued: "-P --project --only --except"}, dryRun: "-h", lists: "firestore/indexes",
		local: "emulators serve use setup target", adds: "hosting/channel/deploy database/push", destroys: "database/set database/update",
	}.judge(c)
}

func railwayCLI(c *shell.Command) {
	cli := verbCLI{
		system: "Railway", grammar: grammar{valued: "-s --service -e --environment", leading: c.Arg(1) == "run"}, dryRun: "-h",
		lists: "variables service environment domain", destroys: "up down",
	}
	switch a := cli.split(c); {
	case a.operand(0) == "run":
		c.Exec(cli.parse(a.from(1)).operands...)
	case a.has("--set"):
		c.Would(effect.RemoteChange, "set variables in Railway")
	default:
		cli.judgeArgs(c, a)
	}
}

func backupTool(c *shell.Command) {
	a := parse(c.Args[1:], "-r --repo -p --password-file --password-command --repository-file --cache-dir -o --option -t --target")
	switch verb := a.operand(0); {
	case onlyRehearses(a, "-h -n"), among(verb, "snapshots list ls info find diff stats cat dump version"):
	case among(verb, "forget prune delete compact recreate repo-delete"), verb == "rewrite" && a.has("--forget"), verb == "key" && a.operand(1) == "remove":
		c.Would(effect.RemoteDestroy, "delete backups from %s", namesOr(a.values("-r --repo"), "the repository"))
	case among(verb, "restore extract"):
		c.Do(effect.Overwrite, cmp.Or(a.value("-t --target"), "."))
	default:
		c.Opaque()
	}
}

const storageFlags = "--exclude --include --filter --acl --content-type --cache-control --storage-class --metadata"

func storageTool(c *shell.Command) {
	valued := storageFlags + " --config --transfers --checkers --bwlimit --log-file --log-level --min-age --max-age --older-than --newer-than --exclude-from --include-from"
	if c.Name() == "gsutil" {
		valued += " -o -h -u -i -x -z -s"
	}
	storageCommand(c, parse(c.Args[1:], valued))
}

// storageCommand judges the verbs that object stores share, where a copy's direction decides.
func storageCommand(c *shell.Command, a args) {
	verb, paths := a.operand(0), a.from(1)
	switch {
	case onlyRehearses(a, "--fake"), a.has("-n") && verb != "cp" && verb != "mv":
	case among(verb, "cp copy copyto mv move moveto sync rsync bisync mirror put get pipe rcat"):
		if verb == "get" && len(paths) == 1 {
			paths = []string{paths[0], "."}
		}
		if len(paths) == 0 {
			return
		}
		t := transfer{
			sources: paths[:len(paths)-1], destination: paths[len(paths)-1],
			deletes: a.has("--delete* --remove") && a.value("--delete-destination") != "false" || verb == "rsync" && a.has("-d") || c.Name() == "rclone" && among(verb, "sync bisync"),
			moves:   among(verb, "mv move moveto"),
			keeps:   a.has("-n --no-clobber --ignore-existing --no-overwrite --skip-existing --immutable") || a.value("--overwrite") == "false",
			merges:  !among(verb, "cp mv get") || a.has("--recursive"),
			remote:  hasRemotePrefix,
		}
		if among(c.Name(), "mc mcli") { // whose aliases look like folders
			t.remote = func(word string) bool {
				alias, _, _ := strings.Cut(word, "/")
				return alias != "" && !c.Exists(alias) && alias != word
			}
		}
		t.judge(c)
	default:
		verbCLI{
			system: "object storage", reads: "ls* la stat find hash md5sum sha1sum about ncdu presign signurl cryptcheck jobs env",
			local: "config alias mount serve", adds: "mkdir", destroys: "deletefile rmdir rmdirs cleanup dedupe",
		}.judgeArgs(c, a)
	}
}
