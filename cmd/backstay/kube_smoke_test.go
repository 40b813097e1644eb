//go:build peers && linux

package main

import "testing"

func TestKubeSmoke(t *testing.T) {
	k := newKubeSite(t)
	k.given(deployment("web", "web:1"))
	k.await("deployments/web", revisionField, "1")
}
