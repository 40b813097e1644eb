package catalog

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"backstay/internal/shell"
	"backstay/internal/yamltree"
)

// A Destination is the remote system that a command would act on, as far as
// that is chosen outside its arguments.
type Destination struct {
	// Label is for a person: "kube context staging (https://k8s.example.com)".
	Label string
	// Settings is all that chose it. It may hold secrets: only its digest may be kept.
	Settings string
	// Payload is what the command would send there, where its arguments don't say. It may hold secrets too.
	Payload string
}

// selectors lists, for each group of programs, the variables and files that
// point them at a system. A file is a glob, from the working directory or from
// ~, and may name a variable.
var selectors = []struct{ programs, what, variables, files string }{
	{kubePrograms, "kube", "KUBECONFIG HELM_NAMESPACE HELM_KUBECONTEXT HELM_KUBEAPISERVER", ""},
	{"aws sam cdk serverless eksctl " + stackPrograms, "AWS",
		"AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_ENDPOINT_URL AWS_ROLE_ARN AWS_ACCESS_KEY_ID",
		"~/.aws/config ~/.aws/credentials $AWS_CONFIG_FILE $AWS_SHARED_CREDENTIALS_FILE"},
	{"gcloud gsutil bq " + stackPrograms, "Google Cloud", "CLOUDSDK_CORE_PROJECT CLOUDSDK_ACTIVE_CONFIG_NAME CLOUDSDK_CONFIG GOOGLE_CLOUD_PROJECT",
		"~/.config/gcloud/active_config ~/.config/gcloud/configurations/* $CLOUDSDK_CONFIG/active_config $GOOGLE_APPLICATION_CREDENTIALS"},
	{"az " + stackPrograms, "Azure", "AZURE_SUBSCRIPTION_ID ARM_SUBSCRIPTION_ID AZURE_CONFIG_DIR", "~/.azure/azureProfile.json $AZURE_CONFIG_DIR/azureProfile.json"},
	{stackPrograms, "stack", "TF_WORKSPACE TF_DATA_DIR PULUMI_STACK PULUMI_BACKEND_URL",
		".terraform/environment .terraform/terraform.tfstate *.tf *.tofu *.tf.json *.tfvars *.tfvars.json *.hcl */*.tf modules/*/*.tf Pulumi*.yaml ~/.pulumi/workspaces/*"},
	{"psql dropdb dropuser createdb pg_restore", "PostgreSQL", "PGHOST PGHOSTADDR PGPORT PGDATABASE PGUSER PGSERVICE PGOPTIONS",
		"~/.pg_service.conf ~/.psqlrc $PGSERVICEFILE"},
	{"mysql mariadb mysqladmin", "MySQL", "MYSQL_HOST MYSQL_TCP_PORT MYSQL_UNIX_PORT", "~/.my.cnf ~/.mylogin.cnf /etc/mysql/my.cnf"},
	{"prisma drizzle-kit supabase rails rake manage.py django-admin artisan alembic flyway liquibase knex sequelize typeorm goose dbmate diesel sqlx atlas",
		"database", "DATABASE_URL DB_HOST DB_DATABASE RAILS_ENV NODE_ENV APP_ENV DJANGO_SETTINGS_MODULE",
		".env .env.* prisma/.env prisma/schema.prisma config/database.yml alembic.ini flyway.conf knexfile.* drizzle.config.* supabase/.temp/project-ref"},
	{"docker docker-compose podman nerdctl", "Docker", "DOCKER_HOST DOCKER_CONTEXT CONTAINER_HOST COMPOSE_PROJECT_NAME COMPOSE_FILE",
		"~/.docker/config.json " + payloadFiles},
	{"ssh scp sftp rsync ansible*", "ssh", "ANSIBLE_INVENTORY", "~/.ssh/config ansible.cfg inventory*"},
	{"vault consul nomad etcdctl", "server", "VAULT_ADDR VAULT_NAMESPACE CONSUL_HTTP_ADDR NOMAD_ADDR ETCDCTL_ENDPOINTS", ""},
	{"gh glab heroku fly flyctl vercel netlify wrangler firebase rclone", "account", "GH_HOST GH_REPO GITLAB_HOST HEROKU_APP FLY_APP",
		"fly.toml .vercel/project.json .netlify/state.json wrangler.* .firebaserc ~/.config/rclone/rclone.conf"},
}

const (
	kubePrograms  = "kubectl oc helm helmfile flux velero istioctl"
	stackPrograms = "terraform tofu terragrunt pulumi"
	// payloadFiles say what to run, and not where.
	payloadFiles = "compose*.y*ml docker-compose*.y*ml"
)

// Destinations returns what points a command at a remote system. It reads
// through view, so that the settings don't count as code that the command runs.
func Destinations(c *shell.Command, view shell.View) (all []Destination) {
	if !c.Local() {
		return nil
	}
	for _, arg := range c.Args {
		if dir, ok := strings.CutPrefix(arg, "-chdir="); ok {
			c = c.In(dir)
		}
	}
	if among(c.Name(), kubePrograms) {
		all = append(all, kubeContext(c, view))
	}
	if among(c.Name(), "git gh glab") {
		all = append(all, gitRemotes(c, view))
	}
	for _, s := range selectors {
		if !among(c.Name(), s.programs) {
			continue
		}
		var shown []string
		var d Destination
		for name := range strings.FieldsSeq(s.variables) {
			if value := c.Getenv(name); value != "" {
				shown = append(shown, name+"="+c.Show(value))
			}
		}
		for pattern := range strings.FieldsSeq(s.files) {
			files, _ := filepath.Glob(expandSelector(c, pattern)) // a bad pattern matches nothing, both times
			for _, file := range files {
				data, _ := view.ReadFile(file, 16*shell.MaxSource)
				part := &d.Settings
				if slices.Contains(strings.Fields(payloadFiles), pattern) {
					part = &d.Payload
				}
				*part += file + "\x00" + string(data) + "\x00"
				if among(filepath.Base(file), "environment active_config project-ref") {
					shown = append(shown, strings.TrimSpace(string(data)))
				}
			}
		}
		if len(shown) > 0 {
			d.Label = s.what + " " + strings.Join(shown, " ")
		}
		all = append(all, d)
	}
	return all
}

func expandSelector(c *shell.Command, pattern string) string {
	if name, _, _ := strings.Cut(pattern, "/"); name[0] == '$' && c.Getenv(name[1:]) == "" {
		return ""
	}
	if pattern = os.Expand(strings.Replace(pattern, "~", "$HOME", 1), c.Getenv); filepath.IsAbs(pattern) {
		return pattern
	}
	return filepath.Join(c.Dir(), pattern)
}

// kubeContext reads only what names the cluster: the rest of a kubeconfig changes whenever a token is renewed.
func kubeContext(c *shell.Command, view shell.View) Destination {
	a := parse(c.Args[1:], kubeFlags)
	type kubeconfig struct {
		Current  string `yaml:"current-context"`
		Contexts []struct {
			Name    string
			Context struct{ Cluster, Namespace, User string }
		}
		Clusters []struct {
			Name    string
			Cluster struct{ Server string }
		}
	}
	merged := kubeconfig{Current: a.value("--context --kube-context")}
	for _, file := range filepath.SplitList(cmp.Or(a.value("--kubeconfig"), c.Getenv("KUBECONFIG"), c.Getenv("HOME")+"/.kube/config")) {
		var one kubeconfig
		data, err := view.ReadFile(c.Resolve(file), shell.MaxSource)
		if err == nil && yamltree.Unmarshal(string(data), &one) != nil {
			return Destination{Label: "kube config " + file + ", which can't be read", Settings: string(data)}
		}
		merged = kubeconfig{cmp.Or(merged.Current, one.Current), append(merged.Contexts, one.Contexts...), append(merged.Clusters, one.Clusters...)}
	}
	for _, context := range merged.Contexts {
		for _, cluster := range merged.Clusters {
			if context.Name == merged.Current && cluster.Name == context.Context.Cluster {
				return Destination{
					Label:    "kube context " + context.Name + " (" + strings.TrimSuffix(cluster.Cluster.Server+", namespace "+context.Context.Namespace, ", namespace ") + ")",
					Settings: context.Context.User,
				}
			}
		}
	}
	return Destination{Settings: merged.Current}
}

// gitRemotes covers where a push would go, and which commit a bare one would send.
func gitRemotes(c *shell.Command, view shell.View) Destination {
	a := (grammar{valued: "-C -c", leading: true}).parse(c.Args[1:])
	for _, dir := range a.values("-C") {
		c = c.In(dir)
	}
	if !shell.Known(c.Dir()) {
		return Destination{}
	}
	remotes, _ := view.Git(c.Dir(), "remote", "-v") // outside a repository there are none
	head, _ := view.Git(c.Dir(), "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	if c.Name() == "git" && a.operand(0) != "push" {
		return Destination{Payload: remotes + head}
	}
	commit, branch, _ := strings.Cut(head, "\n")
	return Destination{Settings: remotes + branch, Payload: commit}
}

// Lists reports whether the catalog has an entry for a program.
func Lists(name string) bool { return lookup(name) != nil }

// IsOpaqueCarrier reports whether a program does whatever the files in its directory say.
func IsOpaqueCarrier(name string) bool {
	return among(name, "ansible ansible-playbook ansible-galaxy chef-client helm kustomize make gmake nix nix-build nix-shell "+
		"packer pulumi puppet salt salt-call terraform terragrunt tofu")
}
