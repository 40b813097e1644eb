//go:build peers && linux

package main

import (
	"net/http"
	"os"
	"testing"
)

func TestKubeACrashDuringAWriteLeavesARowThatTellsTheTruth(t *testing.T) {
	k := newKubeSite(t)
	relay := k.relay()
	k.open("").given(configMap("app", "old"))
	for _, c := range []struct{ line, request, object, field, before, after string }{
		{patchApp, "PATCH configmaps/app", "configmaps/app", "data.key", "old", "new"},
		{"delete configmap app", "DELETE configmaps/app", "configmaps/app", "data.key", "old", ""},
		{"create deployment web --image=web:1", "POST deployments", "deployments/web", imageField, "", "web:1"},
		{"create service nodeport web --tcp=80", "POST services", "services/web", "spec.type", "", "NodePort"}, // its address is not the dry run's
		{"create job once --image=web:1", "POST jobs", "jobs/once", imageField, "", "web:1"},                   // nor is its selector
	} {
		for state, value := range map[string]string{"not_made": c.before, "made": c.after} {
			write := relay.pause(c.request, state == "made")
			caller := k.background(c.line)
			write.await()
			k.stop(os.Kill)
			caller.ends(1)
			k.restart()
			p := k.latestProvisional()
			k.awaitWrite(p, state).has("state", "needs_operator")
			k.live(c.object).has(c.field, value)
			k.revert(p)
			k.live(c.object).has(c.field, c.before)
		}
	}
}

// awaitWrite waits for the broker to have asked the cluster about a provisional's only write.
func (k *kubeSite) awaitWrite(handle, state string) reply {
	k.t.Helper()
	return k.settled(handle).has("writes.#", "1", "writes.0.state", state)
}

func TestKubeAWriteThatSomebodyBuiltOnDuringACrashIsUnknown(t *testing.T) {
	k := newKubeSite(t)
	write := k.relay().pause("PATCH configmaps/app", true)
	k.open("").given(configMap("app", "old"))
	caller := k.background(patchApp)
	write.await()
	k.stop(os.Kill)
	caller.ends(1)
	k.direct("PATCH configmaps/app", `{"data":{"key":"theirs"}}`)
	k.restart()
	p := k.latestProvisional()
	k.awaitWrite(p, "unknown")
	k.revertPartly(p)
	k.live("configmaps/app").has("data.key", "theirs")
}

func TestKubeAnArmedProvisionalOutlivesACrash(t *testing.T) {
	k := newProxy(t)
	k.given(configMap("app", "old"))
	p := k.kubectl(patchApp).handle()
	k.crash()
	k.show(p).has("state", "armed", "writes.0.state", "made")
	k.kubectl("get configmap app -o json").has("data.key", "new") // the caller's config still works
	k.revert(p)
	k.live("configmaps/app").has("data.key", "old")
}

func TestKubeAWriteWhoseAnswerIsLostIsStillRolledBack(t *testing.T) {
	k := newKubeSite(t)
	relay := k.relay()
	relay.answer("PATCH configmaps/app", func(w http.ResponseWriter, r *http.Request) {
		relay.record(r)
		w.WriteHeader(http.StatusBadGateway)
	})
	k.open("").given(configMap("app", "old"))
	k.refused(patchApp)
	k.live("configmaps/app").has("data.key", "new")
	p := k.latestProvisional()
	k.show(p).has("state", "armed", "writes.0.state", "made")
	k.revert(p)
	k.live("configmaps/app").has("data.key", "old")
}

func TestKubeWhatCannotBeSavedIsNotWritten(t *testing.T) {
	k := newKubeSite(t)
	k.relay().answer("GET configmaps/app", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	k.open("").given(configMap("app", "old"))
	k.refused("delete configmap app").says("could not be saved")
	k.live("configmaps/app").has("data.key", "old")
}

func TestKubeAnEditDuringARollbackSurvives(t *testing.T) {
	k := newKubeSite(t)
	rollback := k.relay().pause("PUT configmaps/app", false)
	k.open("").given(configMap("app", "old"))
	operator := k.operator().start("revert", k.kubectl(patchApp).handle())
	rollback.await()
	k.direct("PATCH configmaps/app", `{"data":{"key":"theirs"}}`)
	rollback.release()
	operator.ends(125)
	k.live("configmaps/app").has("data.key", "theirs")
}
