package catalog

import (
	"cmp"
	"strings"

	"backstay/internal/effect"
	"backstay/internal/shell"
)

var clusters = []entry{
	{names: "kubectl oc", judge: kubectlCLI, reaches: []*system{&kubernetes}, lifelines: clusterLifelines, invert: invertScale, subjects: kubectlSubjects},
	{names: "helm", judge: helmCLI, reaches: []*system{&kubernetes}, lifelines: "kube-system", carrier: true, subjects: helmSubjects},
	{names: "helmfile", judge: helmfileCLI, reaches: []*system{&kubernetes}},
	{names: "kustomize", judge: kustomizeCLI, reaches: []*system{&onlyArguments}, carrier: true},
	{names: "flux velero istioctl", judge: clusterAddOn, reaches: []*system{&kubernetes}},
	{names: "argocd", judge: clusterAddOn, reaches: []*system{&kubernetes, &argoCD}},
	{names: "eksctl", judge: clusterAddOn, reaches: []*system{&aws}},
	{names: "kind minikube k3d", judge: localCluster, reaches: []*system{&docker, &minikube}},
}

const kubeFlags = "-n --namespace --context --kube-context --kubeconfig --cluster --user -s --server --as --as-group --request-timeout -v " +
	"--as-uid --cache-dir --certificate-authority --client-certificate --client-key --tls-server-name --token --username --password --kuberc --v " +
	"-o --output -l --selector -f --filename -c --container "

func kubectlCLI(c *shell.Command) {
	cli := verbCLI{
		system: "the cluster", grammar: grammar{valued: kubeFlags + "-k --kustomize -p --patch --image --replicas --timeout --field-selector --from-literal --pod-running-timeout --retries"},
		verbAt: 1, dryRun: "-h --local", lists: "config rollout auth",
		reads: "api-resources api-versions cluster-info kustomize options port-forward proxy completion plugin auth/can-i auth/whoami " +
			"rollout/status rollout/history apply/view-last-applied config/view config/get-* config/current-context projects alpha/events " +
			"argo/rollouts/get argo/rollouts/list argo/rollouts/status cnpg/status",
		local: "krew ctx ns neat convert kuberc",
		adds:  "expose new-app new-project", changes: "rollout label annotate taint cordon uncordon drain autoscale certificate debug attach",
	}
	a := cli.split(c)
	if context := a.value("--context"); context != "" {
		cli.system += " " + context
	}
	if namespace := a.value("-n"); namespace != "" {
		cli.system = "namespace " + namespace + " of " + cli.system
	}
	inner := a.from(2)
	if a.dashes >= 0 {
		inner = a.from(a.dashes)
	}
	switch verb := a.operand(0); {
	case onlyRehearses(a, cli.dryRun):
	case among(verb, "exec rsh"):
		c.At(shell.Place{Name: "pod " + a.operand(1), Guarded: true}).Exec(inner...)
	case verb == "run", verb == "create" && a.has("--image") && a.dashes >= 0:
		c.Would(effect.RemoteAdd, "start a pod in %s", cli.system)
		if tool := toolOfImage(a.value("--image"), strings.Join(inner[:min(len(inner), 1)], "")); tool != "" && verb == "run" && !a.has("--command") {
			inner = append([]string{tool}, inner...)
		}
		c.At(shell.Place{Name: "pod " + a.operand(1), Disposable: true}).Exec(inner...)
	case verb == "cp":
		containerCopy(c, a.operand(1), a.operand(2), "pod")
	case verb == "config" && among(a.operand(1), "use* set* unset delete-* rename-*"):
		first, _, _ := strings.Cut(c.Getenv("KUBECONFIG"), ":")
		c.OnLifeline().Do(effect.Overwrite, cmp.Or(a.value("--kubeconfig"), first, c.Getenv("HOME")+"/.kube/config"))
	case verb == "apply" && a.has("--prune --force"):
		c.Would(effect.RemoteDestroy, "delete or recreate resources in %s", cli.system)
	case verb == "replace" && !a.has("--force"):
		c.Would(effect.RemoteChange, "replace resources in %s", cli.system)
	case among(verb, "apply delete") && a.has("-f --filename -k --kustomize"):
		c.Would(classOfVerb(verb).kind(), "%s the resources of %s in %s", verb, publicNames(a.values("-f --filename -k --kustomize")), cli.system)
	default:
		cli.judgeArgs(c, a)
	}
}

func helmCLI(c *shell.Command) {
	cli := verbCLI{
		system: "the cluster", grammar: grammar{valued: kubeFlags + "--values --set --set-* --version --timeout --output-dir --kube-apiserver --kube-as-* --kube-ca-file --kube-token --registry-config --repository-*"}, verbAt: 1, dryRun: "-h",
		reads: "template env hist repo/list repo/ls dependency/list plugin/list", local: "create fetch repo dep dependency dependencies plugin registry unittest", destroys: "un push",
	}
	a := cli.split(c)
	c.Do(effect.Overwrite, a.value("--output-dir"))
	cli.judgeArgs(c, a)
}

func helmfileCLI(c *shell.Command) {
	verbCLI{
		system: "the cluster", grammar: grammar{valued: kubeFlags + "--file -e --environment --log-level --state-values-*"}, verbAt: 1, dryRun: "-h",
		reads: "template ver", local: "deps repos write-values cache create unittest", changes: "sync",
	}.judge(c)
}

func kustomizeCLI(c *shell.Command) {
	if a := parse(c.Args[1:], "-o --output"); among(a.operand(0), "build version") {
		c.Do(effect.Overwrite, a.value("-o --output"))
	} else {
		c.Opaque()
	}
}

func clusterAddOn(c *shell.Command) {
	verbCLI{
		system: "the cluster", grammar: grammar{valued: kubeFlags + "--name --region -r --profile --kubecontext"}, dryRun: "-h --export",
		reads: "trace proxy-status proxy-config app/manifests app/resources context", local: "utils/write-kubeconfig", changes: "app/sync reconcile restore/create create/restore",
	}.judge(c)
}

func localCluster(c *shell.Command) {
	switch a := parse(c.Args[1:], "-p --profile -n --name"); {
	case a.has("--help -h"):
	case a.operand(0) == "kubectl":
		c.Exec(a.operands...)
	case a.operand(0) == "ssh":
		c.At(shell.Place{Name: "the cluster's node"}).Shell(strings.Join(a.from(1), " "))
	case a.operand(0) == "delete", among(a.operand(0), "cluster node") && among(a.operand(1), "delete del rm"):
		c.Would(effect.RemoteDestroy, "delete a local cluster, with the data in its volumes")
	default:
		c.Opaque()
	}
}
