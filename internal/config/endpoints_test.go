package config

import (
	"reflect"
	"strings"
	"testing"

	"backstay/internal/policy"
	"backstay/internal/testbed"
)

// The lines that follow each of these start at line 4.
const (
	anAPI    = "secrets: [{name: key, env: KEY}]\nendpoints:\n- name: shop\n"
	aCluster = "endpoints:\n- name: prod\n  kubeconfig: ~/prod\n"
)

func wantMistake(t *testing.T, start, lines, cause string) {
	t.Helper()
	text := start + "  " + strings.ReplaceAll(lines, "\n", "\n  ")
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		if _, err := load(t, saved); err == nil || !strings.Contains(err.Error(), "config.yaml"+cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %s", saved, err, cause)
		}
	}
}

func TestAnEndpointIsReadHoweverItIsSaved(t *testing.T) {
	const plain = `endpoints:
- name: shop
  upstream: https://shop.example/v1/
  secret: key
  # a comment
  header: "x-api-key: {secret}"
  pass_headers: [x-tenant, idempotency-key]
  confirm_within: 2m
  check: [~/bin/up]
  rules:
  - deny: PUT, delete /admin/**
    callers: ada
  - allow: POST /things
    consequence: recoverable
    revert:
      write: DELETE /things/{reply.id}
      created: 200
      fields: [title, {owner: owner.id}]
secrets: [{name: key, env: KEY}]
`
	for _, text := range []string{plain, "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n")} {
		got, err := load(t, text)
		testbed.Check(t, err)
		e := got.Endpoints[0]
		file := strings.TrimSuffix(e.Rules[0].Name, ":11")
		want := Endpoint{
			Name: "shop", Protocol: HTTP, Upstream: "https://shop.example/v1", Secret: Secret{Name: "key", Env: "KEY"}, Window: 120,
			Header: Header{"X-Api-Key", SecretMark}, PassHeaders: []string{"X-Tenant", "Idempotency-Key"}, Check: []string{expandHome("~/bin/up", "/home/ada")},
			Rules: policy.APIRules{
				{Action: policy.APIDeny, Name: file + ":11", Verbs: []string{"put", "delete"}, Target: "/admin/**", Callers: []string{"ada"}},
				{Action: policy.APIAllow, Name: file + ":13", Verbs: []string{"post"}, Target: "/things", Class: policy.Recoverable},
			},
			Reverts: map[int]Revert{1: {
				Read: "/things/{reply.id}", Method: "DELETE", Path: "/things/{reply.id}", Created: 200, Fields: map[string]string{"title": "", "owner": "owner.id"},
			}},
		}
		if !reflect.DeepEqual(e, want) || !reflect.DeepEqual(e.ScopeHeaders(), []string{"X-Tenant"}) {
			t.Errorf("read as\n%+v, want\n%+v", e, want)
		}
	}
}

func TestAMistakeInAnEndpointHasItsLine(t *testing.T) {
	const upstream = "upstream: https://shop.example\n"
	for lines, cause := range map[string]string{
		"":                              ":3: the endpoint shop needs a kubeconfig or an upstream",
		upstream:                        ":3: the endpoint shop needs a secret",
		"secret: key":                   ":4: secret is for an HTTP endpoint",
		"kubeconfig: prod":              `:4: the kubeconfig "prod" is not an absolute path`,
		"available: web":                `:4: "web" is not written, or a Deployment`,
		"upstream: shop.example":        ":4: expected a URL",
		"upstream: http://shop.example": ":4: http would send the secret in the clear",
		"upstream: https://a:hunter2@shop.example": ":4: an upstream has no user",
		upstream + "context: prod":                 ":5: context is for a Kubernetes endpoint",
		upstream + "secret: hunter2":               ":5: no entry under secrets",
		upstream + "header: 'X-Key: hunter2'":      ":5: expected one header with {secret}",
		upstream + "header: X-Key: hunter2":        ":5: ",
		upstream + "pass_headers:\n- A\n- Cookie":  ":7: Cookie is never passed on",
		upstream + "pass_headers: X_HTTP_Method":   ":5: X_HTTP_Method is never passed on",
		upstream + "pass_headers: []":              ":5: expected a name or a list",
		upstream + "rule: []":                      `:5: unknown field "rule"`,
	} {
		wantMistake(t, anAPI, lines, cause)
	}
	wantMistake(t, aCluster+"- name: prod\n", "kubeconfig: ~/other", `:4: another endpoint is called "prod"`)
	wantMistake(t, aCluster+"- name: Prod.2\n", "kubeconfig: ~/other", ":4: an endpoint needs a name of lower-case")
}

func TestAMistakeInAnHTTPRuleHasItsLine(t *testing.T) {
	const recoverable = "\nconsequence: recoverable\n"
	for lines, cause := range map[string]string{
		"reason: why":                                ":7: a rule needs one of",
		"deny: GET /a\nhold: GET /a":                 ":8: a rule has only one of",
		"deny: /a":                                   `:7: "/a" is not verbs and one target`,
		"deny: FETCH /a":                             `:7: the verb "fetch"`,
		"deny: GET a":                                `:7: "a" is not a path`,
		"deny: GET /a?b=c":                           `:7: "/a?b=c" is not a path`,
		"deny: GET /a/:id":                           `:7: ":id" would match nothing`,
		"deny: GET /a/{id}.json":                     `:7: "{id}.json" would match nothing`,
		"deny: GET /a/**/b":                          ":7: ** can only be",
		"deny: GET /a/../b":                          `:7: no call has the segment ".."`,
		"deny: GET /a//b":                            `:7: no call has the segment ""`,
		"deny: GET /café*":                           `:7: "café*" would match nothing; spell it caf%C3%A9*`,
		"deny: GET /{a}/{a}":                         ":7: {a} is in the path twice",
		"deny: GET /a\ncallers: a*":                  ":8: a caller is an account's name",
		"deny: GET /a\nnamespaces: a":                ":7: namespaces is for a Kubernetes endpoint",
		"hold: PUT /a" + recoverable:                 ":7: only an allow rule has a consequence",
		"allow: GET /a" + recoverable:                ":7: a read has no consequence",
		"allow: PUT /a":                              ":7: a rule that allows a write needs a consequence",
		"deny: PUT /a\nrevert: {}":                   ":7: only an allow rule with consequence: recoverable",
		"allow: write /a" + recoverable:              ":7: a recoverable rule names one method",
		"allow: POST /a" + recoverable:               ":7: a recoverable POST needs a revert",
		"allow: DELETE /a" + recoverable:             ":7: a recoverable DELETE needs a revert",
		"allow: PUT /a" + recoverable:                ":7: a PUT or a DELETE replaces the whole resource",
		"allow: PUT /a" + recoverable + "revert: no": ":9: expected",
	} {
		wantMistake(t, anAPI+"  upstream: https://shop.example\n  secret: key\n  rules:\n", "- "+strings.ReplaceAll(lines, "\n", "\n  "), cause)
	}
	for lines, cause := range map[string]string{
		"write: GET /a":                    `:7: "GET /a" is not POST`,
		"write: DELETE /a/*":               `:7: "/a/*" has a wildcard`,
		"write: DELETE /a/{id}":            ":7: {id} is not in the rule's path",
		"write: DELETE":                    ":6: a recoverable POST needs a revert",
		"write: PATCH /a/{reply.id}":       ":6: only a revert that deletes",
		"write: PATCH\nfields: []":         ":8: expected fields",
		"write: DELETE /a/b\ncreated: 404": `:8: "404" is not a status`,
	} {
		wantMistake(t, "endpoints:\n- upstream: https://shop.example\n  rules:\n  - allow: POST /a\n    consequence: recoverable\n    revert:\n    ", strings.ReplaceAll(lines, "\n", "\n    "), cause)
	}
}

func TestAMistakeInAClustersRuleHasItsLine(t *testing.T) {
	for rule, cause := range map[string]string{
		"deny: get secret":                        `"secret" would match nothing; write the plural`,
		"deny: delete deploy":                     `"deploy" would match nothing; write deployments`,
		"deny: get secrets, pods":                 `"get secrets, pods" is not verbs and one target`,
		"deny: get deployments.v1.apps":           `"deployments.v1.apps" would match nothing; leave out .v1`,
		"deny: get /api/**":                       `"/api/**" is not a resource`,
		"deny: get pods/web":                      `"web" is no subresource`,
		"allow: create pods/exec":                 "pods/exec is a power; write exec pods",
		"allow: exec services":                    "exec services would match nothing",
		"{deny: get nodes, namespaces: a}":        "nodes are in no namespace",
		"{deny: get pods, namespaces: Shop}":      `"Shop" is not a namespace`,
		"{allow: update pods, revert: {read: a}}": "revert is for an HTTP endpoint",
	} {
		wantMistake(t, aCluster, "rules:\n- "+rule, ":5: "+cause)
	}
}
