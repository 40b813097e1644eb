//go:build peers && linux

package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

const password = "correct-horse-battery-staple"

func secretOf(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {password: %s}}", name, value)
}

func encoded(value string) string { return base64.StdEncoding.EncodeToString([]byte(value)) }

// reveals reports whether a text has a value, as it is or anywhere inside base64.
func reveals(text, value string) bool {
	for skip := range 3 {
		if strings.Contains(text, encoded(value[skip:][:(len(value)-skip)/3*3])) {
			return true
		}
	}
	return strings.Contains(text, value)
}

// wantUnseen checks that a value is in none of the texts, nor in the broker's log or state.
func (k *kubeSite) wantUnseen(value string, texts ...string) {
	k.t.Helper()
	for _, text := range texts {
		if reveals(text, value) {
			k.t.Errorf("%s is in:\n%.2000s", value, text)
		}
	}
	files, _ := filepath.Glob(k.state + "/*.*") // the pattern is good
	if !k.Exists(k.state + "/ledger.db") {
		k.t.Fatalf("the ledger is not among %q", files)
	}
	for _, file := range append(files, "~/broker.log") {
		if reveals(k.Read(file), value) {
			k.t.Errorf("%s is in %s", value, file)
		}
	}
}

func (r reply) all() string { return r.Stdout + r.Stderr }

func TestKubeNoReadRevealsASecret(t *testing.T) {
	k := newProxy(t)
	k.given(secretOf("db", password))
	if live := k.live("secrets/db"); !reveals(live.get("data"), password) || !reveals(live.get("metadata.annotations"), password) {
		live.fail("there is nothing to hide")
	}
	for _, line := range []string{
		"get secret db -o yaml", "get secrets -o json", "get secrets --all-namespaces -o json", "get secrets -v=9", "describe secret db",
		"get secrets --sort-by=.data.password -v=9", "apply view-last-applied secret db", "get --raw /api/v1/namespaces/$NS/secrets/db?pretty=true",
	} {
		k.wantUnseen(password, k.kubectl(line).says("db").all())
	}
	caller := k.proxied()
	for _, accept := range []string{
		"application/vnd.kubernetes.protobuf", "application/yaml", "*/*", "application/json;as=Table;g=meta.k8s.io;v=v1",
		"application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
	} {
		k.wantUnseen(password, caller.ask("GET "+k.path("secrets/db?includeObject=Object"), "", "Accept", accept).want(t, http.StatusOK).body)
	}

	watchers := []*client{k.background("get secrets --watch -o json"), k.background("get --raw /api/v1/watch/namespaces/$NS/secrets")}
	for _, w := range watchers {
		w.awaitOutput(`"db"`)
	}
	k.given(secretOf("later", password))
	for _, w := range watchers {
		k.wantUnseen(password, w.awaitOutput(`"later"`).all())
		w.kill()
	}
}

func TestKubeNoWriteRevealsASecret(t *testing.T) {
	k := newKubeSite(t).open("rules: [{hold: delete secrets}]")
	k.given(secretOf("db", password))
	copyTo := func(path string) string {
		return `patch secret db -o json --type=json -p [{"op":"copy","from":"/data/password","path":"` + path + `"}]`
	}
	for _, line := range []string{
		`patch secret db -p {"data":{"other":"!"}}`, `patch secret db --type=merge -p {"data":7}`, `patch secret db -p {"unknown":1,"type":"other"}`,
		`patch secret db --type=json -p [{"op":"test","path":"/data/password","value":"AA=="}]`,
		copyTo("/type"), copyTo("/metadata/labels"), copyTo("/metadata/annotations/copy"), copyTo("/metadata/generateName") + " --dry-run=server",
		"label secret db tier=back -o json", "diff" + k.manifest(secretOf("db", "other")), "apply -v=9" + k.manifest(secretOf("db", "other")),
	} {
		result := k.Run("kubectl", k.arguments(line)...) // some fail, and either way is fine
		k.wantUnseen(password, result.Stdout+result.Stderr)
	}
	p := k.latestProvisional()
	k.wantUnseen(password, k.show(p).all(), k.revert(p).all())
	k.live("secrets/db").has("data.password", encoded(password))

	caller, h := k.held("delete secret db -v=9")
	k.wantUnseen(password, k.show(h).all())
	k.approve(h)
	k.wantUnseen(password, caller.ends(0).all())
}

func TestKubeASecretIsWrittenAndRolledBack(t *testing.T) {
	k := newProxy(t)
	k.given(secretOf("db", password))
	const fresh = "a-value-of-the-callers-own"
	p := k.kubectl("create secret generic fresh --from-literal=password=" + fresh).handle() // in protobuf
	k.live("secrets/fresh").has("data.password", encoded(fresh))

	// What was read can be written back, and the value stays.
	read := k.kubectl("get secret db -o json").Stdout
	k.kubectl("replace" + k.manifest(strings.Replace(read, `"name": "db"`, `"name": "db", "labels": {"tier": "back"}`, 1)))
	k.live("secrets/db").has("data.password", encoded(password), "metadata.labels.tier", "back")
	k.refused("create configmap leak --from-literal=key=" + k.kubectl("get secret db -o json").get("data.password")).says("redacted")

	k.kubectl("delete secret db")
	k.revert(p)
	k.live("secrets/db").has("data.password", encoded(password), "metadata.labels", "")
	k.wantGone("secrets/fresh")
	k.wantUnseen(password)
	k.wantUnseen(fresh)
}
