//go:build peers && linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"backstay/internal/testbed"
)

func BenchmarkProxyRead(b *testing.B) {
	k := newProxy(b)
	for i := range 100 {
		k.direct("POST configmaps", configMap(fmt.Sprint("app-", i), strings.Repeat("x", 200)))
	}
	b.Run("kubectl", func(b *testing.B) {
		testbed.Compare(b,
			testbed.Side{Name: "proxy", Run: func() { k.kubectl("get configmaps") }},
			testbed.Side{Name: "direct", Run: func() { k.kubectl("get configmaps --kubeconfig " + k.cluster.file("kubeconfig")) }})
	})
	b.Run("keep-alive", func(b *testing.B) {
		side := func(name string, via apiClient) testbed.Side {
			return testbed.Side{Name: name, Run: func() { via.ask("GET "+k.path("configmaps"), "").want(b, http.StatusOK) }}
		}
		testbed.Compare(b, side("proxy", k.proxied()), side("direct", k.cluster.direct()))
	})
}

func BenchmarkProxyStream(b *testing.B) {
	const size, objects = 100e6, 200
	// fill makes the cluster's list of a resource that long.
	fill := func(k *kubeSite, resource string) {
		for i := range objects {
			k.direct("POST "+resource, fmt.Sprintf(`{"metadata":{"name":"big-%d"},"data":{"key":%q}}`, i, strings.Repeat("x", size/objects)))
		}
		k.t.Cleanup(func() { k.direct("DELETE "+resource, "") })
	}
	measure := func(b *testing.B, k *kubeSite, short string, prepare func()) {
		caller := k.open("").proxied()
		idle := k.peakMB()
		for b.Loop() {
			prepare()
			response, err := caller.open("GET "+k.path(short), "", "Accept-Encoding", "identity")
			testbed.Check(b, err)
			length, err := io.Copy(io.Discard, response.Body)
			// The list of Secrets is shorter without their values.
			if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK || length < size && short != "secrets" {
				b.Fatalf("%s, with %d bytes: %v", response.Status, length, err)
			}
		}
		b.ReportMetric(idle, "idle-MB")
		b.ReportMetric(k.peakMB(), "peak-MB")
	}
	for _, resource := range []string{"configmaps", "secrets"} {
		b.Run(resource, func(b *testing.B) {
			k := newKubeSite(b)
			fill(k, resource)
			measure(b, k, resource, func() {})
		})
	}
	b.Run("log", func(b *testing.B) {
		k := newKubeSite(b)
		relay, lines := k.relay(), strings.Repeat(strings.Repeat("x", 99)+"\n", 100)
		measure(b, k, "pods/app/log", func() {
			relay.answer("GET pods/app/log", func(w http.ResponseWriter, _ *http.Request) {
				for range int(size) / len(lines) {
					fmt.Fprint(w, lines)
				}
			})
		})
	})
}

// peakMB returns the most memory that the broker has had resident.
func (s *site) peakMB() float64 {
	_, rest, _ := strings.Cut(s.Read(fmt.Sprintf("/proc/%d/status", s.broker.Process.Pid)), "VmHWM:")
	var kib float64
	_, err := fmt.Sscan(rest, &kib)
	testbed.Check(s.t, err)
	return kib * 1024 / 1e6
}
