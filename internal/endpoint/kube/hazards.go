package kube

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"backstay/internal/effect"
	"backstay/internal/policy"
)

// A change is a write that has been rehearsed.
type change struct {
	*Cluster
	target
	plan
}

const (
	rbac      = "rbac.authorization.k8s.io"
	admission = "admissionregistration.k8s.io"
	crds      = "apiextensions.k8s.io"
)

func unrebuildable(format string, args ...any) policy.Hazard {
	return policy.Hazard{Kind: policy.Unrebuildable, Message: fmt.Sprintf(format, args...)}
}

func lifeline(format string, args ...any) policy.Hazard {
	return policy.Hazard{Kind: policy.Lifeline, Message: fmt.Sprintf(format, args...)}
}

// several counts objects, and names the first few.
func several(names []string) string {
	const most = 5
	text := effect.Count(len(names), "object")
	if len(names) > 0 {
		text += ": " + strings.Join(names[:min(len(names), most)], ", ")
	}
	if len(names) > most {
		text += fmt.Sprintf(", and %d more", len(names)-most)
	}
	return text
}

// hazards returns the first reason why the saved object would not be enough. Each probe returns the zero hazard if it finds none.
func (c change) hazards(ctx context.Context) []policy.Hazard {
	for _, probe := range []func(context.Context) (policy.Hazard, error){c.contained, c.storage, c.finalized, c.oneWay, c.gatekeepers, c.ownAccess} {
		if hazard, err := probe(ctx); err != nil {
			return []policy.Hazard{{Kind: policy.Uncertain, Message: fmt.Sprintf("what would go with %s could not be checked: %v", c.target, err)}}
		} else if hazard.Kind != "" {
			return []policy.Hazard{hazard}
		}
	}
	return nil
}

func (c change) deletes() bool { return c.After == nil }
func (c change) creates() bool { return c.Before == nil }

func (c change) alters(path string) bool {
	return !c.creates() && !c.deletes() && !reflect.DeepEqual(dotted(path).in(c.Before), dotted(path).in(c.After))
}

// contained finds what takes other objects with it.
func (c change) contained(ctx context.Context) (h policy.Hazard, err error) {
	switch {
	case c.deletes() && (c.is("", "namespaces") || c.is(crds, "customresourcedefinitions")):
		names, err := c.dependents(ctx, c.target, c.Before)
		if h = unrebuildable("deleting %s would destroy all in it, which is now %s", c.target, several(names)); err != nil {
			h = unrebuildable("deleting %s would destroy all in it", c.target)
		}
	case c.is(crds, "customresourcedefinitions") && c.alters("spec"):
		h = unrebuildable("a change to %s can drop fields from its objects for good", c.target)
	case c.deletes() && c.is("", "nodes"):
		h = unrebuildable("deleting %s would end every pod on it", c.target)
	}
	return h, nil
}

// dependents returns what a namespace or a definition holds.
func (c *Cluster) dependents(ctx context.Context, t target, o *object) (names []string, err error) {
	if t.is("", "namespaces") {
		return c.contents(ctx, t.name)
	} else if !t.is(crds, "customresourcedefinitions") {
		return nil, nil
	}
	spec := gjson.ParseBytes(raw(o)).Get("spec")
	kind := target{group: spec.Get("group").String(), version: spec.Get("versions.#(served==true).name").String(), resource: spec.Get("names.plural").String()}
	items, err := c.list(ctx, kind.collection(), nil)
	for _, item := range items {
		names = append(names, kind.resource+"/"+item.Name)
	}
	return names, err
}

func (t target) isStorage() bool {
	return t.is("", "persistentvolumes", "persistentvolumeclaims") || strings.HasSuffix(t.group, "snapshot.storage.k8s.io") && !strings.HasSuffix(t.resource, "classes")
}

// storage finds data, which no saved object holds.
func (c change) storage(ctx context.Context) (h policy.Hazard, err error) {
	retention := func(when string) any { return dotted("spec.persistentVolumeClaimRetentionPolicy." + when).in(c.Before) }
	switch {
	case c.isStorage() && c.deletes():
		h = unrebuildable("deleting %s can destroy its data", c.target)
	case c.is("", "persistentvolumeclaims") && c.alters("spec"):
		h = unrebuildable("a change to the spec of %s can't be taken back", c.target)
	case c.is("", "persistentvolumes") && c.alters("spec.persistentVolumeReclaimPolicy") && dotted("spec.persistentVolumeReclaimPolicy").in(c.After) != "Retain":
		h = unrebuildable("%s would lose its data once it is released", c.target)
	case !c.is("apps", "statefulsets"):
		if c.deletes() && c.namespace != "" && strings.Contains(c.group, ".") && !strings.HasSuffix(c.group, ".k8s.io") {
			return c.ownedClaims(ctx)
		}
	case c.deletes() && retention("whenDeleted") == "Delete",
		!c.deletes() && number(c.After, "spec.replicas") < number(c.Before, "spec.replicas") &&
			dotted("spec.persistentVolumeClaimRetentionPolicy.whenScaled").in(c.After) == "Delete":
		h = unrebuildable("%s would delete its claims, and their data", c.target)
	}
	return h, nil
}

// ownedClaims finds the claims that would be collected with a custom resource.
func (c change) ownedClaims(ctx context.Context) (h policy.Hazard, err error) {
	claims, err := c.list(ctx, target{version: "v1", namespace: c.namespace, resource: "persistentvolumeclaims"}.collection(), nil)
	for _, claim := range claims {
		if slices.ContainsFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == c.Before.GetUID() }) {
			h = unrebuildable("deleting %s would delete the claim %s, and its data", c.target, claim.Name)
		}
	}
	return h, err
}

// finalized finds what a controller would tear down outside the cluster, such as a database or a load balancer's address.
func (c change) finalized(context.Context) (h policy.Hazard, err error) {
	if c.creates() {
		return h, nil
	}
	finalizers := slices.DeleteFunc(c.Before.GetFinalizers(), func(name string) bool { return name == "batch.kubernetes.io/job-tracking" })
	switch terminating := c.Before.GetDeletionTimestamp() != nil; {
	case terminating && c.alters("metadata.finalizers"):
		h = unrebuildable("%s is being deleted, and its finalizers are all that keep it", c.target)
	case !terminating && c.deletes() && len(finalizers) > 0:
		h = unrebuildable("deleting %s sets off the finalizer %s, which may destroy what the object stands for", c.target, finalizers[0])
	}
	return h, nil
}

// oneWay finds what the server lets be done, but not undone.
func (c change) oneWay(context.Context) (h policy.Hazard, err error) {
	switch {
	case c.is("", "configmaps", "secrets") && c.alters("immutable") && dotted("immutable").in(c.After) == true:
		h = unrebuildable("%s could never be changed back once it is immutable", c.target)
	case c.is("", "secrets") && c.deletes() && dotted("type").in(c.Before) == "kubernetes.io/service-account-token":
		h = lifeline("deleting %s would revoke its token for good", c.target)
	}
	return h, nil
}

// gatekeepers finds what decides whether any call gets through.
func (c change) gatekeepers(context.Context) (h policy.Hazard, err error) {
	switch {
	case c.group == admission, c.group == "apiregistration.k8s.io", c.group == "flowcontrol.apiserver.k8s.io",
		c.is("", "configmaps") && c.namespace == "kube-system" && c.name == "aws-auth",
		c.is(rbac, "clusterroles", "clusterrolebindings") && !c.creates():
		h = lifeline("a change to %s could cut the way back, so no rollback can be counted on", c.target)
	case c.is(rbac, "clusterrolebindings"):
		h = unrebuildable("%s gives authority over the whole cluster, and what is done with that can't be taken back", c.target)
	}
	return h, nil
}

// ownAccess finds the account, roles and bindings in a namespace that the broker's own access may rest on. To add one takes nothing away.
func (c change) ownAccess(ctx context.Context) (h policy.Hazard, err error) {
	if c.creates() || !c.is(rbac, "roles", "rolebindings") && (!c.is("", "serviceaccounts") || !c.deletes()) {
		return h, nil
	}
	us, err := c.whoAmI(ctx)
	if err != nil {
		return h, err
	}
	subjects := gjson.ParseBytes(raw(c.Before)).Get("subjects")
	switch c.resource {
	case "serviceaccounts":
		subjects = gjson.ParseBytes(raw([]map[string]string{{"kind": "ServiceAccount", "name": c.name}}))
	case "roles":
		bindings, err := c.do(ctx, http.MethodGet, target{group: rbac, version: "v1", namespace: c.namespace, resource: "rolebindings"}.collection(), nil)
		if err != nil {
			return h, err
		}
		subjects = gjson.GetBytes(bindings.Body, fmt.Sprintf("items.#(roleRef.name==%s)#.subjects|@flatten", raw(c.name)))
	}
	if us == nil || slices.ContainsFunc(subjects.Array(), func(subject gjson.Result) bool { return slices.Contains(us, c.subjectName(subject)) }) {
		h = lifeline("the broker's own access may rest on %s, so a change to it could cut the way back", c.target)
	}
	return h, nil
}

func (c change) subjectName(subject gjson.Result) string {
	name, namespace := subject.Get("name").String(), subject.Get("namespace").String()
	if subject.Get("kind").String() != "ServiceAccount" {
		return name
	} else if namespace == "" {
		namespace = c.namespace
	}
	return "system:serviceaccount:" + namespace + ":" + name
}
