package catalog

import "testing"

func TestClusters(t *testing.T) {
	newHome(t).check([]check{
		{"kubectl -n delete get pods", ""},
		{"kubectl logs delete", ""},
		{"kubectl delete ns shop --dry-run=client", ""},
		{"kubectl rollout status deploy/a", ""},
		{"kubectl auth can-i delete pods", ""},
		{"helm template a", ""},
		{"helm upgrade a b --dry-run", ""},
		{"flux get all", ""},
		{"argocd app get delete", ""},
		{"kubectl create ns shop", "remote-add"},
		{"kubectl apply -f a.yml", "remote-change"},
		{"kubectl scale deploy a --replicas 0", "remote-change"},
		{"kubectl rollout restart deploy/a", "remote-change"},
		{"kubectl $VERB pods", "remote-change"},
		{"kubectl frobnicate get", "remote-change"},
		{"helm upgrade --install a b", "remote-change"},
		{"kubectl -n get delete pvc list", "remote-destroy"},
		{"kubectl delete ns shop --dry-run=none", "remote-destroy"},
		{"kubectl apply --prune -f a.yml", "remote-destroy"},
		{"kubectl exec web -- house-tool --help", "remote-destroy"},
		{"kubectl cp README.md web:/srv/a", "remote-destroy"},
		{"kubectl --client-key a --new-flag b get pods", ""},
		{"kubectl exec --pod-running-timeout 1m web ls", ""},
		{"helm --burst-limit 5 hist shop", ""},
		{"kubectl krew list", "unknown ."},
		{"kubectl --cache-dir logs delete pvc a", "remote-destroy"},
		{"kubectl create job a --image postgres -- dropdb -h db shop", "remote-add, remote-destroy"},
		{"kubectl run a --image amazon/aws-cli -- s3 rb s3://a", "remote-add, remote-destroy"},
		{"minikube ssh -- rm -r /data", "remote-destroy"},
		{"velero restore create", "remote-change"},
		{"kubectl argo rollouts get rollout a", ""},
		{"helm uninstall shop", "remote-destroy"},
		{"kind delete cluster", "remote-destroy"},
		{"velero backup delete a", "remote-destroy"},
		{"eksctl delete cluster", "remote-destroy"},
		{"kubectl config use-context a", "overwrite ~/.kube/config lifeline"},
	})
}
