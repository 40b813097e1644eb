//go:build peers && linux

package main

import (
	"net/http"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

const patchApp = `patch configmap app -p {"data":{"key":"new"}}`

func TestKubeEachKindOfWriteIsRolledBack(t *testing.T) {
	k := newProxy(t)
	k.given(configMap("app", "old"), webDeployment("web:1"))
	k.await("deployments/web", revisionField, "1")
	for _, c := range []struct{ line, manifest, object, field, before, after string }{
		{"create", configMap("fresh", "new"), "configmaps/fresh", "data.key", "", "new"},
		{"create deployment fresh --image=web:1", "", "deployments/fresh", imageField, "", "web:1"}, // in protobuf
		{patchApp, "", "configmaps/app", "data.key", "old", "new"},
		{`patch configmap app --type=json -p [{"op":"remove","path":"/data"}]`, "", "configmaps/app", "data.key", "old", ""},
		{"label configmap app tier=front", "", "configmaps/app", "metadata.labels.tier", "", "front"},
		{"replace", configMap("app", "new"), "configmaps/app", "data.key", "old", "new"},
		{"apply", configMap("app", "new"), "configmaps/app", "data.key", "old", "new"},
		{"apply --server-side --force-conflicts", configMap("app", "new"), "configmaps/app", "data.key", "old", "new"},
		{"apply --server-side", configMap("applied", "new"), "configmaps/applied", "data.key", "", "new"},
		{"scale deployment web --replicas=3", "", "deployments/web", "spec.replicas", "1", "3"},
		{"scale deployment web --replicas=0", "", "deployments/web", "spec.replicas", "1", "0"},
		{"set image deployment/web app=web:2", "", "deployments/web", imageField, "web:1", "web:2"},
		{"delete configmap app", "", "configmaps/app", "data.key", "old", ""},
		{"delete deployment web", "", "deployments/web", imageField, "web:1", ""},
		{"delete deployment web --cascade=foreground", "", "deployments/web", imageField, "web:1", ""},
	} {
		if c.manifest != "" {
			c.line += k.manifest(c.manifest)
		}
		p := k.kubectl(c.line).says(`Warning: .*\bp-`).handle()
		k.live(c.object).has(c.field, c.after)
		k.show(p).has("state", "armed", "writes.0.state", "made", `writes.#(state!="made")`, "") // an apply may also move managers
		k.revert(p).has("writes.0.state", "reverted", `writes.#(state!="reverted")`, "")
		k.live(c.object).has(c.field, c.before)
	}
}

func TestKubeADeadlineRollsBackAllButWhatIsConfirmed(t *testing.T) {
	k := newProxy(t, "--confirm-within", "3s")
	k.given(configMap("app", "old"))
	kept := k.kubectl("create configmap kept").handle()
	k.operator().exits(0, "confirm", kept)
	k.settled(k.kubectl(patchApp).handle()).has("state", "reverted")
	k.live("configmaps/app").has("data.key", "old")
	k.live("configmaps/kept").has("kind", "ConfigMap")
	k.show(kept).has("state", "confirmed", "binding.endpoint", "kubernetes", "binding.target", k.cluster.url)
}

func TestKubeManyWritesAreRevertedInReverse(t *testing.T) {
	k := newProxy(t)
	k.given(configMap("a", "old"), configMap("b", "old"), configMap("c", "old"))
	p := k.kubectl("apply" + k.manifest(configMap("b", "new"), configMap("c", "new"), configMap("a", "new"))).handle()
	k.revert(p).has("writes.#", "3")
	// In one etcd, versions count writes.
	versions := k.direct("GET configmaps?fieldSelector=metadata.name!=kube-root-ca.crt", "").Get(`items.#(data.key=="old")#.metadata.resourceVersion`).Array()
	if len(versions) != 3 || versions[0].Int() > versions[2].Int() || versions[2].Int() > versions[1].Int() {
		t.Errorf("a, b and c have the versions %v, want a written back first and b last", versions)
	}
}

func TestKubeARunOfWritesToOneObjectIsRevertedAsOne(t *testing.T) {
	k := newProxy(t)
	k.given(configMap("app", "old"), webDeployment("web:1"))
	p := k.kubectl(patchApp).handle()
	for _, line := range []string{
		"delete configmap app", "create configmap app --from-literal=key=newer", "label configmap app tier=front",
		"set image deployment/web app=web:2", "scale deployment web --replicas=2", "rollout restart deployment web",
		"create configmap brief", "delete configmap brief",
	} {
		k.kubectl(line).says(p)
	}
	k.revert(p)
	k.live("configmaps/app").has("data.key", "old", "metadata.labels", "")
	k.live("deployments/web").has(imageField, "web:1", "spec.replicas", "1", "spec.template.metadata.annotations", "")
	k.wantGone("configmaps/brief")
}

func TestKubeAGeneratedNameIsKnownBeforeTheWrite(t *testing.T) {
	k := newProxy(t)
	created := k.kubectl("create -o json" + k.manifest("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: job-}}"))
	name := created.get("metadata.name")
	k.live("configmaps/"+name).has("kind", "ConfigMap")
	k.revert(created.handle()).has("writes.0.summary", k.expand("create configmaps/"+name+" in $NS"))
	k.wantGone("configmaps/" + name)
}

func TestKubeAThirdPartysEditSurvives(t *testing.T) {
	k := newProxy(t)
	k.given(configMap("edited", "old"), configMap("app", "old"), configMap("remade", "old"), configMap("deleted", "old"))
	p := k.kubectl("apply" + k.manifest(configMap("app", "new"), configMap("edited", "new"), configMap("made", "new"), configMap("deleted", "new"))).handle()
	k.kubectl("delete configmap remade")
	k.direct("PATCH configmaps/edited", `{"data":{"key":"theirs"}}`)
	k.direct("PATCH configmaps/made", `{"data":{"key":"theirs"}}`)
	k.direct("DELETE configmaps/deleted", "")
	k.direct("POST configmaps", configMap("remade", "theirs"))
	k.revertPartly(p).has("writes.#.state", `["reverted","left","left","left","left"]`).says("somebody has changed it")
	k.live("configmaps/app").has("data.key", "old")
	k.wantGone("configmaps/deleted")
	for _, name := range []string{"edited", "made", "remade"} {
		k.live("configmaps/"+name).has("data.key", "theirs")
	}
}

func TestKubeAnEditBetweenTheSaveAndTheWriteIsNotLost(t *testing.T) {
	k := newKubeSite(t)
	relay := k.relay()
	k.open("").given(configMap("app", "old"))
	for value, c := range map[string]struct{ line, request string }{
		"first":  {patchApp, "PATCH configmaps/app"},
		"second": {"apply --server-side --force-conflicts" + k.manifest(configMap("app", "new")), "PATCH configmaps/app"},
		"third":  {"delete configmap app", "DELETE configmaps/app"},
	} {
		write := relay.pause(c.request, false)
		caller := k.background(c.line)
		write.await()
		k.direct("PATCH configmaps/app", `{"data":{"theirs":"`+value+`"}}`)
		write.release()
		k.revert(caller.ends(0).handle())
		k.live("configmaps/app").has("data.key", "old", "data.theirs", value)
	}
}

func TestKubeAnObjectMadeBetweenTheSaveAndTheWriteIsNotDeleted(t *testing.T) {
	k := newKubeSite(t)
	write := k.relay().pause("PATCH configmaps/app", false)
	caller := k.open("").background("apply --server-side" + k.manifest(configMap("app", "new")))
	write.await()
	k.direct("POST configmaps", "{metadata: {name: app}, data: {theirs: kept}}")
	write.release()
	k.revertPartly(caller.ends(0).handle())
	k.live("configmaps/app").has("data.theirs", "kept")
}

func TestKubeControllersDoNotBlockARollback(t *testing.T) {
	k := newProxy(t)
	k.given(webDeployment("web:1"))
	k.await("deployments/web", revisionField, "1")
	p := k.kubectl("set image deployment/web app=web:2").handle()
	k.kubectl("expose deployment web --port=80")
	k.kubectl("create job once --image=web:1")
	k.await("deployments/web", revisionField, "2")
	k.await("jobs/once", "status.active", "1")
	k.direct("PATCH services/web/status", `{"status":{"conditions":[{"type":"Seen","status":"True","reason":"Seen","message":"","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`)
	k.revert(p)
	k.live("deployments/web").has(imageField, "web:1")
	k.wantGone("services/web", "jobs/once")
	k.await("pods?labelSelector=job-name", "items.#", "0")
}

func TestKubeADeletedObjectComesBackOnlyIfThatIsAllThatHappens(t *testing.T) {
	k := newProxy(t)
	const pod = "spec: {restartPolicy: Never, containers: [{name: app, image: web}]}"
	job := func(name string) string {
		return "{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + "}, spec: {template: {" + pod + "}}}"
	}
	k.given(job("running"), job("retrying"), job("done"), "{apiVersion: v1, kind: Pod, metadata: {name: bare}, "+pod+"}",
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	for name, phase := range map[string]string{"done": "Succeeded", "retrying": "Failed"} {
		k.await("jobs/"+name, "status.active", "1")
		k.direct("PATCH pods/"+k.live("pods?labelSelector=job-name="+name).get("items.0.metadata.name")+"/status", `{"status":{"phase":"`+phase+`"}}`)
	}
	k.await("jobs/retrying", "status.failed", "1")
	k.await("jobs/done", `status.conditions.#(type=="Complete").status`, "True")
	address := k.live("services/web").get("spec.clusterIP")
	k.revert(k.kubectl("delete job/retrying job/running job/done pod/bare service/web").handle())
	k.await("jobs/running", "status.active", "1")
	k.live("jobs/retrying").has("kind", "Job")
	k.live("pods/bare").has("kind", "Pod")
	k.live("services/web").has("spec.clusterIP", address)
	k.wantGone("jobs/done")
}

func TestKubeWhatControllersHaveReplacedNeedsNoOperator(t *testing.T) {
	k := newProxy(t)
	const slices = "/apis/discovery.k8s.io/v1/namespaces/$NS/endpointslices"
	k.given(webDeployment("web:1"), "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: none}, ports: [{port: 80}]}}")
	for _, made := range []string{"pods", "endpoints", slices} {
		k.await(made, "items.#", "1")
	}
	k.kubectl("label pods --all suspect=yes")
	k.direct("DELETE pods/"+k.live("pods").get("items.0.metadata.name"), "")
	k.kubectl("delete endpoints,endpointslices --all")
	k.await("endpoints", "items.#", "1")
	k.await(slices, "items.#", "1")
	replacement := k.live(slices).get("items.#.metadata.name")
	k.revert(k.latestProvisional())
	k.live(slices).has("items.#.metadata.name", replacement)

	k.kubectl("label service web suspect=yes")
	k.direct("DELETE services/web", "")
	k.revertPartly(k.latestProvisional()).says("somebody has deleted it")
}

func TestKubeWhatChangesNothingLeavesNoRow(t *testing.T) {
	k := newProxy(t)
	k.given(configMap("app", "old"))
	version := k.live("configmaps/app").get("metadata.resourceVersion")
	k.kubectl("apply" + k.manifest(configMap("app", "old"))).says("unchanged")
	k.kubectl(`patch configmap app -p {"data":{"key":"old"}}`).says("no change")
	k.tool("kubectl", 1, "diff"+k.manifest(configMap("app", "new"))).says(`\+  key: new`)
	for _, line := range []string{patchApp, "create configmap fresh", "delete configmap app", "delete namespace $NS"} {
		k.kubectl(line + " --dry-run=server")
	}
	k.kubectl("auth can-i delete pods").says("yes")
	k.refused("create configmap app").says("already exists")
	k.refused("delete configmap missing").says("not found")
	// Asked directly, the server would ignore the query, and delete it.
	k.proxied().ask("DELETE "+k.path("configmaps/app?dryRun=All"), `{"propagationPolicy":"Background"}`).want(t, http.StatusOK)
	k.live("configmaps/app").has("metadata.resourceVersion", version)
	k.wantGone("configmaps/fresh")
	k.wantNoProvisional()
}

func TestKubeACallersOwnPreconditionsHold(t *testing.T) {
	k := newProxy(t)
	stale := k.direct("POST configmaps", configMap("app", "old")).Get("metadata.resourceVersion").String()
	k.direct("PATCH configmaps/app", `{"data":{"key":"theirs"}}`)
	for method, body := range map[string]string{
		"PUT":    `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"app","resourceVersion":"V"}}`,
		"PATCH":  `{"metadata":{"resourceVersion":"V"},"data":null}`,
		"DELETE": `{"preconditions":{"resourceVersion":"V"}}`,
	} {
		k.proxied().ask(method+" "+k.path("configmaps/app"), strings.Replace(body, `"V"`, `"`+stale+`"`, 1)).want(t, http.StatusConflict)
	}
	k.live("configmaps/app").has("data.key", "theirs")
}

func TestKubeACreatedNamespaceGoesOnlyIfItIsEmpty(t *testing.T) {
	k := newProxy(t)
	p := k.kubectl("create namespace $NS-ours").handle()
	k.kubectl("create namespace $NS-shared")
	k.kubectl("create deployment web --image=web:1 --namespace $NS-ours")
	k.kubectl("expose deployment web --port=80 --namespace $NS-ours")
	k.await("/api/v1/namespaces/$NS-ours/pods", "items.#", "1")
	k.direct("POST /api/v1/namespaces/$NS-shared/configmaps", configMap("theirs", "kept"))
	k.revertPartly(p).has("writes.#.state", `["reverted","left","reverted","reverted"]`).says("configmaps/theirs")
	k.live("/api/v1/namespaces/$NS-shared").has("status.phase", "Active")
	k.live("/api/v1/namespaces/$NS-ours").says("Terminating|NotFound")
}

// runPods plays the kubelet, for which only one image starts, until a provisional has settled.
func (k *kubeSite) runPods(image, handle string) reply {
	testbed.Until(k.t, handle+" is decided", func() bool {
		for _, pod := range k.direct("GET pods", "").Get(`items.#(status.phase=="Pending")#`).Array() {
			if pod.Get("spec.containers.0.image").String() == image { // it may have gone since
				k.cluster.direct().ask("PATCH "+k.path("pods/"+pod.Get("metadata.name").String()+"/status"), `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
			}
		}
		return k.show(handle).get("state") != "armed"
	})
	return k.settled(handle)
}

func TestKubeAvailabilityDecides(t *testing.T) {
	k := newKubeSite(t).open("available: [written]", "--confirm-within", "4s")
	k.runPods("good", k.kubectl("create deployment web --image=good").handle()).has("state", "confirmed")
	k.runPods("good", k.kubectl("set image deployment/web *=bad").handle()).has("state", "reverted").says("not available")
	k.live("deployments/web").has(imageField, "good")
}

func TestKubeACheckCommandDecides(t *testing.T) {
	k := newKubeSite(t).open("check: [systemctl, is-active, app]", "--confirm-within", "1s")
	k.settled(k.kubectl("create configmap good").handle()).has("state", "confirmed")
	k.on(checkApp, "exit 3")
	k.settled(k.kubectl("create configmap bad").handle()).has("state", "reverted")
	k.live("configmaps/good").has("kind", "ConfigMap")
	k.wantGone("configmaps/bad")
}
