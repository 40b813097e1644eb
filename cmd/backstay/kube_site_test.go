//go:build peers && linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"backstay/internal/testbed"
)

// A kubeSite is a site with a namespace of its own, in which kubectl and helm are real and go through its broker.
// In its lines, paths and manifests, $NS stands for the namespace.
type kubeSite struct {
	*site
	cluster   *cluster
	namespace string
}

var namespaceCount atomic.Int32

// newKubeSite returns one whose broker has yet to start.
func newKubeSite(t testing.TB) *kubeSite {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	k := &kubeSite{newSite(t), sharedCluster(t), fmt.Sprint("test-", namespaceCount.Add(1))}
	testbed.Check(t, os.Remove(k.Path("~/bin/kubectl")))
	k.Env = append(k.Env, "KUBECONFIG="+k.Path("~/kubeconfig"))
	k.connect(k.cluster.url, "token: "+tokenOf(brokerUser))
	k.direct("POST /api/v1/namespaces", "metadata: {name: $NS}")
	return k
}

func newProxy(t testing.TB, flags ...string) *kubeSite { return newKubeSite(t).open("", flags...) }

// connect writes the broker's own kubeconfig.
func (k *kubeSite) connect(url, user string) { k.Write("~/upstream", k.cluster.kubeconfig(url, user)) }

func (k *kubeSite) expand(text string) string { return strings.ReplaceAll(text, "$NS", k.namespace) }

// open starts the broker. The settings, if there are any, are the inside of its endpoint's YAML map.
func (k *kubeSite) open(settings string, flags ...string) *kubeSite {
	if settings != "" {
		flags = append(flags, "--config", k.Write("~/broker.yaml", k.expand("endpoints: [{name: kubernetes, "+settings+"}]\n")))
	}
	k.serve(append(flags, "--same-user", "--kubeconfig", k.Path("~/upstream"))...)
	k.Write("~/kubeconfig", k.exits(0, "kubeconfig").Stdout)
	return k
}

// proxied returns the caller's way to the cluster.
func (k *kubeSite) proxied() apiClient {
	config, err := clientcmd.BuildConfigFromFlags("", k.Path("~/kubeconfig"))
	testbed.Check(k.t, err)
	trust, err := rest.TLSConfigFor(config)
	testbed.Check(k.t, err)
	transport := &http.Transport{TLSClientConfig: trust}
	k.t.Cleanup(transport.CloseIdleConnections)
	return apiClient{config.Host, config.BearerToken, transport}
}

func (k *kubeSite) arguments(line string) []string {
	return append([]string{"--namespace", k.namespace}, strings.Fields(k.expand(line))...)
}

func (k *kubeSite) tool(program string, code int, line string) reply {
	k.t.Helper()
	cmd := k.Command("env", append([]string{program}, k.arguments(line)...)...) // found on the site's own PATH
	cmd.SysProcAttr = k.attrs
	return reply{k.t, cmd.Args, testbed.Run(k.t, cmd)}.exited(code)
}

func (k *kubeSite) kubectl(line string) reply { k.t.Helper(); return k.tool("kubectl", 0, line) }
func (k *kubeSite) refused(line string) reply { k.t.Helper(); return k.tool("kubectl", 1, line) }
func (k *kubeSite) helm(line string) reply    { k.t.Helper(); return k.tool("helm", 0, line) }

// manifest writes objects to a file, and returns the flag that names it.
func (k *kubeSite) manifest(objects ...string) string {
	return " -f " + k.Write("manifest.yaml", "---\n"+k.expand(strings.Join(objects, "\n---\n")))
}

// background starts kubectl.
func (k *kubeSite) background(line string) *client {
	output, err := os.CreateTemp(k.Dir, "output")
	testbed.Check(k.t, err)
	defer output.Close()
	c := &client{Cmd: k.Command("kubectl", k.arguments(line)...), site: k.site, output: output.Name()}
	c.Stdout, c.Stderr = output, output
	testbed.Check(k.t, c.Start())
	return c
}

// answered matches what kubectl prints once the server has replied, as its own warnings and logs come before that.
var answered = regexp.MustCompile(`(?m)^(Warning: PROVISIONAL|[Ee]rror|\S+ ("\S+" )?(deleted|patched|created|configured|replaced|scaled))`)

// held starts a kubectl that must be held, and returns it with its hold.
func (k *kubeSite) held(line string) (c *client, hold string) {
	k.t.Helper()
	c = k.background(line)
	testbed.Until(k.t, line+" is held", func() bool {
		if answered.MatchString(c.soFar().Stdout) {
			c.soFar().fail("it was not held")
		}
		hold = k.exits(0, "access", "list", "--json").get(`requests.#(state=="pending").handle`)
		return hold != ""
	})
	return c, hold
}

// path expands a short one, such as configmaps/app, to that of an object or a collection in the namespace.
func (k *kubeSite) path(short string) string {
	if strings.HasPrefix(short, "/") {
		return k.expand(short)
	}
	api := "/api/v1"
	switch resource, _, _ := strings.Cut(short, "/"); resource {
	case "deployments", "replicasets", "statefulsets":
		api = "/apis/apps/v1"
	case "jobs":
		api = "/apis/batch/v1"
	}
	return api + "/namespaces/" + k.namespace + "/" + short
}

// direct makes a third party's request, such as "PATCH configmaps/app", which must succeed.
func (k *kubeSite) direct(request, body string) gjson.Result {
	k.t.Helper()
	method, short, _ := strings.Cut(request, " ")
	answer := k.cluster.direct().ask(method+" "+k.path(short), k.expand(body))
	if answer.status/100 != 2 {
		k.t.Fatalf("%s: %d %s", request, answer.status, answer.body)
	}
	return gjson.Parse(answer.body)
}

// given applies objects as the third party.
func (k *kubeSite) given(objects ...string) {
	k.t.Helper()
	k.kubectl("apply --kubeconfig " + k.cluster.file("kubeconfig") + k.manifest(objects...))
}

// live returns an object as the cluster has it, or the Status that says why it doesn't.
func (k *kubeSite) live(short string) reply {
	return reply{k.t, []string{short}, testbed.Result{Stdout: k.cluster.direct().ask("GET "+k.path(short), "").body}}
}

func (k *kubeSite) wantGone(shorts ...string) {
	k.t.Helper()
	for _, short := range shorts {
		k.live(short).has("reason", "NotFound")
	}
}

// await waits for the controllers to give a field a value.
func (k *kubeSite) await(short, field, value string) {
	k.t.Helper()
	testbed.Until(k.t, fmt.Sprintf("%s of %s is %s", field, short, value), func() bool { return k.live(short).get(field) == value })
}

// revert takes back all the writes of a provisional.
func (k *kubeSite) revert(handle string) reply {
	k.t.Helper()
	k.operator().exits(0, "revert", handle)
	return k.show(handle).has("state", "reverted")
}

// revertPartly tries to, and returns the provisional, some of whose writes must be left.
func (k *kubeSite) revertPartly(handle string) reply {
	k.t.Helper()
	k.operator().exits(125, "revert", handle)
	return k.show(handle).has("state", "revert_failed")
}

func (k *kubeSite) wantNoProvisional() {
	k.t.Helper()
	k.exits(0, "provisionals", "--all", "--json").has("provisionals.#", "0")
}

func (k *kubeSite) latestProvisional() string {
	k.t.Helper()
	return k.exits(0, "provisionals", "--json").has("provisionals.#", "1").get("provisionals.0.handle")
}

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}", name, value)
}

func podTemplate(name, image string) string {
	return fmt.Sprintf("selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %q}]}}", name, image)
}

func webDeployment(image string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {%s}}", podTemplate("web", image))
}

const (
	imageField    = "spec.template.spec.containers.0.image"
	revisionField = `metadata.annotations.deployment\.kubernetes\.io/revision`
)
