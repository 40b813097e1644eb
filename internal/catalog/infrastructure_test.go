package catalog

import "testing"

func TestInfrastructure(t *testing.T) {
	newHome(t).check([]check{
		{"terraform state list", ""},
		{"terraform destroy -help", ""},
		{"terraform output destroy", ""},
		{"pulumi stack ls", ""},
		{"ansible-playbook --check a.yml", ""},
		{"ansible all -m ping", ""},
		{"vault kv get delete", ""},
		{"terraform plan -destroy", "unknown ."},
		{"terraform init", "unknown ."},
		{"tofu fmt", "unknown ."},
		{"pulumi preview", "unknown ."},
		{"cdk synth", "unknown ."},
		{"vagrant up", "unknown ."},
		{"terraform import a b", "remote-change"},
		{"nomad job stop a", "remote-change"},
		{"terraform -chdir=infra apply", "remote-destroy"},
		{"terragrunt run-all destroy", "remote-destroy"},
		{"terraform modules", ""},
		{"terragrunt --log-level debug run-all --source a plan", "unknown ."},
		{"terragrunt --log-level info destroy", "remote-destroy"},
		{"terragrunt stack run destroy", "remote-destroy"},
		{"terragrunt graph destroy", "remote-destroy"},
		{"terragrunt exec -- dropdb shop", "remote-destroy"},
		{"terraform init -force-copy", "remote-destroy"},
		{"pulumi env run a -- dropdb shop", "unknown ., remote-destroy"},
		{"terraform state rm a", "remote-destroy"},
		{"pulumi up -y", "remote-destroy"},
		{"pulumi stack rm a", "remote-destroy"},
		{"cdk deploy", "remote-destroy"},
		{"sls remove", "remote-destroy"},
		{"ansible-playbook a.yml", "remote-destroy"},
		{"ansible db -a 'dropdb shop'", "remote-destroy"},
		{"vagrant destroy -f", "remote-destroy"},
		{"vault kv delete a", "remote-destroy"},
	})
}
