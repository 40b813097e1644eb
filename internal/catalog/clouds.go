package catalog

import (
	"cmp"
	"slices"
	"strings"

	"backstay/internal/catalog/sqltext"
	"backstay/internal/effect"
	"backstay/internal/shell"
)

var clouds = []entry{
	{names: "aws", judge: awsCLI, reaches: []*system{&aws}, lifelines: awsLifelines},
	{names: "gcloud", judge: gcloudCLI, reaches: []*system{&googleCloud}, lifelines: googleLifelines},
	{names: "az", judge: azureCLI, reaches: []*system{&azure}, lifelines: azureLifelines},
	{names: "gsutil", judge: storageTool, reaches: []*system{&googleCloud}},
	{names: "s3cmd s5cmd", judge: storageTool, reaches: []*system{&aws, &objectStore}},
	{names: "azcopy", judge: storageTool, reaches: []*system{&azure}},
	{names: "mc mcli", judge: storageTool, reaches: []*system{&objectStore}},
	{names: "rclone", judge: storageTool, reaches: []*system{&hostedAccount}},
	{names: "doctl hcloud linode-cli scw oci openstack neonctl pscale turso", judge: hostingCLI, reaches: []*system{&hostingProvider}},
	{names: "fly flyctl", judge: flyCLI, reaches: []*system{&hostedAccount}},
	{names: "heroku", judge: herokuCLI, reaches: []*system{&gitRemote, &hostedAccount}},
	{names: "vercel", judge: vercelCLI, reaches: []*system{&hostedAccount}},
	{names: "netlify", judge: netlifyCLI, reaches: []*system{&hostedAccount}},
	{names: "wrangler", judge: wranglerCLI, reaches: []*system{&hostedAccount}},
	{names: "firebase", judge: firebaseCLI, reaches: []*system{&hostedAccount}},
	{names: "railway", judge: railwayCLI, reaches: []*system{&hostedAccount}},
	{names: "restic borg", judge: backupTool, reaches: []*system{&backupRepository}},
}

func awsCLI(c *shell.Command) {
	cli := verbCLI{
		system: "AWS", verbAt: 2, dryRun: "--generate-cli-skeleton --no-execute-changeset",
		grammar: grammar{valued: "--profile --region --output --query --endpoint-url --color --ca-bundle --cli-read-timeout --cli-connect-timeout " +
			"--cli-binary-format --cli-error-format --sql --sqls --statement --query-string " + storageFlags},
		reads:    "configure/list* configure/get sts logs/start-query logs/stop-query logs/start-live-tail sqs/receive-message",
		local:    "configure sso eks/update-kubeconfig s3api/get-object s3api/select-object-content lambda/invoke",
		adds:     "sns/publish cloudwatch/put-metric-data logs/put-log-events events/put-events ec2/copy-* rds/copy-* rds/restore-db-* dynamodb/restore-table-*",
		changes:  "ssm/send-command ssm/start-automation-execution ec2/revoke-* elasticache/test-* lightsail/open-* ecs/execute-command autoscaling/start-instance-refresh",
		destroys: "s3api/put-object s3api/copy-object dynamodb/put-item dynamodb/update-item dynamodb/batch-write-item dynamodb/transact-write-items",
	}
	const sql = "--query-string --sql --sqls --statement"
	a := cli.split(c)
	asksHelp := len(a.operands) <= 3 && c.Args[len(c.Args)-1] == "help" && !slices.Contains(a.loose, "help")
	switch service := a.operand(0); {
	case asksHelp, len(a.operands) == 1 && shell.Known(service) && service != "configure":
	case among(service, "athena rds-data redshift-data dynamodb") && a.has(sql) && strings.Contains(a.operand(1), "execut"):
		statements := a.values(sql)
		if a.has("--sqls") { // which takes several
			statements = append(statements, slices.DeleteFunc(a.from(2), func(word string) bool { return !strings.Contains(word, " ") })...)
		}
		s := sqlSession{c: c, dialect: sqltext.Postgres, where: databaseName("", cli.system)}
		s.run(statements, nil)
	case service == "configure" && among(a.operand(1), "set import"):
		c.DoWithin(effect.Overwrite, homeOf(c)+"/.aws", effect.Filter{Name: "c*"}) // config and credentials
	case service == "ssm" && a.operand(1) == "start-session" && strings.Contains(strings.Join(a.operands, " "), "command"):
		c.Would(effect.RemoteChange, "run a command on an instance in AWS")
	case service == "s3":
		// The values of --grants are the only ones that come several to a flag.
		a.operands = slices.DeleteFunc(a.from(1), func(word string) bool { return among(word, "read=* readacl=* writeacl=* full=*") })
		storageCommand(c, a)
	default:
		cli.judgeArgs(c, a)
	}
}

func gcloudCLI(c *shell.Command) {
	cli := verbCLI{
		system: "Google Cloud", dryRun: "-h", groups: "run deploy transfer",
		grammar: grammar{valued: "--project --account --configuration --zone --region --location --format --verbosity --command --impersonate-service-account " +
			"--billing-project --access-token-file --flags-file --flatten --trace-token --sql --ssh-* --scp-flag --strict-host-key-checking --container --port " + storageFlags},
		reads: "topic config/list config/get* auth/list auth/print-* secrets/versions/access run/services/proxy", adds: "pubsub/topics/publish functions/call",
		local: "auth config components container/clusters/get-credentials",
	}
	a := cli.split(c)
	if among(a.operand(0), "alpha beta preview") {
		a.operands = a.from(1)
	}
	switch command := a.operand(0) + "/" + a.operand(1); {
	case onlyRehearses(a, cli.dryRun):
	case among(command, "storage/cp storage/mv storage/rm storage/rsync"):
		a.operands = a.from(1)
		storageCommand(c, a)
	case command == "compute/ssh":
		sshRuns(c, a.operand(2), cmp.Or(a.value("--command"), strings.Join(ownFlags(a.from(3), sshFlags).operands, " ")))
	case command == "compute/scp":
		a.operands = withoutStrays(a.from(2), a.loose)
		transferOf(a).judge(c)
	case a.has("--sql"):
		s := sqlSession{c: c, dialect: sqltext.MySQL, where: databaseName("", cli.system)}
		s.run(a.values("--sql"), nil)
	default:
		cli.judgeArgs(c, a)
	}
}

func azureCLI(c *shell.Command) {
	cli := verbCLI{
		system: "Azure", grammar: grammar{valued: "--subscription -o --output --query -g --resource-group -n --name -m --method -u --url --uri -b --body -p --mode"},
		dryRun: "-h --what-if", groups: "backup monitor search snapshot tag", reads: "find deployment/group/what-if deployment/sub/what-if deployment/mg/what-if deployment/tenant/what-if",
		local: "account/set config extension bicep aks/get-credentials", changes: "vm/open-port vm/deallocate acr/run keyvault/restore",
	}
	a := cli.split(c)
	switch command := a.operand(0) + "/" + a.operand(1); {
	case onlyRehearses(a, cli.dryRun):
	case a.operand(0) == "rest":
		httpRequest{method: cmp.Or(a.value("-m --method"), "GET"), bodies: a.values("-b --body")}.send(c, a.value("-u --url --uri"))
	case among(a.operand(0), "deployment stack") && a.operand(2) == "create", command == "group/deployment" && a.operand(2) == "create":
		c.Would(effect.RemoteDestroy, "apply a template in Azure, which can replace or delete resources")
	case command == "aks/command" && a.operand(2) == "invoke":
		sshRuns(c, "the cluster "+a.value("-n --name"), parse(c.Args[1:], "-c --command").value("-c --command"))
	case among(command, "vm/run-command vmss/run-command") && among(a.operand(2), "invoke create"):
		c.Would(effect.RemoteChange, "run a command on the machine %s in Azure", a.value("-n --name"))
	case command == "acr/build" && !a.has("--no-push"):
		publishesImage(c)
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
		lists: "apps addons config ps releases domains pg pg/backups redis access buildpacks features pipelines maintenance regions ps/type pg/ps pg/locks pg/outliers",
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
	cli := verbCLI{system: "Cloudflare", grammar: grammar{valued: "-c --config -e --env --command --file --name"}, dryRun: "-h", local: "types pages/functions", adds: "versions/upload", destroys: "r2/object/put"}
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
		system: "Firebase", grammar: grammar{valued: "-P --project --only --except"}, dryRun: "-h", lists: "firestore/indexes", reads: "apps/sdkconfig",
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
