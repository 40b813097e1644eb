package config

import "backstay/internal/policy"

// The protocols of an endpoint.
const (
	Kubernetes = "kubernetes"
	HTTP       = "http"
)

// An Endpoint is an API that a broker's callers reach through its proxy.
type Endpoint struct {
	Name     string
	Protocol string
	Rules    policy.APIRules
	// Window is the seconds in which a write must be confirmed, or zero for the broker's.
	Window int
	// Check is a command that keeps unconfirmed writes if it exits zero at their deadline.
	Check []string

	// Kubeconfig is empty for the endpoint that --kubeconfig completes.
	Kubeconfig, Context string
	// Available names the workloads that must be up for writes to be kept: [Written], or a Deployment as NAMESPACE/NAME.
	Available []string

	// Upstream is a URL with no final slash.
	Upstream string
}

// Written stands for each workload that the writes themselves made or changed.
const Written = "written"
