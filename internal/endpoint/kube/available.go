package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"backstay/internal/config"
	"backstay/internal/endpoint"
)

// number returns a field that is a count. One that is missing is zero.
func number(o *object, path string) int64 {
	n, _ := dotted(path).in(o).(int64)
	return n
}

// Available implements [endpoint.Monitor].
func (c *Cluster) Available(ctx context.Context, names []string, plans []endpoint.Plan) error {
	var workloads []target
	for _, name := range names {
		if namespace, name, ok := strings.Cut(name, "/"); ok {
			workloads = append(workloads, target{group: "apps", version: "v1", namespace: namespace, resource: "deployments", name: name})
		}
	}
	for _, stored := range plans {
		p, err := readPlan(stored)
		if err != nil {
			return err
		}
		if t := parse(p.Path); slices.Contains(names, config.Written) && t.is("apps", "deployments", "statefulsets", "daemonsets") && !slices.Contains(workloads, t) {
			workloads = append(workloads, t)
		}
	}
	if len(workloads) == 0 {
		return errors.New("no workload was written, so nothing speaks for the change")
	}
	for _, t := range workloads {
		o, err := c.get(ctx, t.object())
		if err == nil {
			err = rolledOut(o)
		}
		if err != nil {
			return fmt.Errorf("%s is not available: %w", t, err)
		}
	}
	return nil
}

// rolledOut fails unless every pod of a workload is of its latest version and available. One with no pods serves nobody.
func rolledOut(o *object) error {
	if o == nil {
		return errors.New("it doesn't exist")
	}
	wanted, all, updated, available := number(o, "spec.replicas"), number(o, "status.replicas"), number(o, "status.updatedReplicas"), number(o, "status.availableReplicas")
	if o.GetKind() == "DaemonSet" {
		wanted, all = number(o, "status.desiredNumberScheduled"), number(o, "status.currentNumberScheduled")
		updated, available = number(o, "status.updatedNumberScheduled"), number(o, "status.numberAvailable")
	}
	switch {
	case number(o, "status.observedGeneration") < o.GetGeneration():
		return errors.New("its controller has not seen the change")
	case wanted == 0:
		return errors.New("it has no pods")
	case updated < wanted || all > updated || available < wanted:
		return fmt.Errorf("of the %d pods that it wants, %d are up to date and %d available, beside %d old", wanted, updated, available, max(all-updated, 0))
	}
	return nil
}
