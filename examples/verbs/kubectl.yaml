# Lets an agent read workloads, and scale or restart the deployments of two namespaces.
# No verb lists --context, --kubeconfig, --server or --as, so a command with one is not covered.
verbs:
  - name: kube-read
    description: List or describe workloads, never secrets or config maps
    binary: kubectl
    args: ["{how}", "{kind}", "{name}", "--namespace={namespace}"]
    params:
      how: {pattern: 'get|describe', default: get}
      kind: {pattern: '(pod|deployment|replicaset|statefulset|service|job|event)s?|po|deploy|svc', required: true}
      name: {pattern: '[a-z0-9][a-z0-9.-]*'}
      namespace: &namespace {pattern: 'staging|preview', required: true}
    consequence: reversible
    trusted: true
    match:
      # Without the namespace, kubectl would use that of its context.
      required: ["{how}", "{kind}", -n]
      operands: '[a-z0-9][a-z0-9.-]*'
      options:
        -n: "{namespace}"
        -o: 'wide|name'
        -l: '[A-Za-z0-9][A-Za-z0-9=,._-]*'

  - name: kube-scale
    description: Scale a deployment from its present size to between 1 and 10 replicas
    binary: kubectl
    # kubectl refuses if --current-replicas is wrong, so the revert restores the true size.
    args: [scale, "deployment/{name}", "--current-replicas={from}", "--replicas={to}", "--namespace={namespace}"]
    params:
      name: &deployment {pattern: '[a-z0-9][a-z0-9-]*', required: true}
      from: {pattern: '[0-9]{1,3}', required: true}
      to: {pattern: '[1-9]|10', required: true}
      namespace: *namespace
    consequence: recoverable
    revert:
      args: [scale, "deployment/{name}", "--replicas={from}", "--namespace={namespace}"]
    check: &rolled-out
      args: [rollout, status, "deployment/{name}", --timeout=20s, "--namespace={namespace}"]
    confirm_within: 3m
    trusted: true
    match:
      required: [scale, "deployment/{name}", --current-replicas, --replicas]
      options:
        --current-replicas: "{from}"
        --replicas: "{to}"
        -n: "{namespace}"
        --namespace: "{namespace}"

  - name: kube-restart
    description: Replace a deployment's pods, and go back to the last revision if the new ones aren't ready
    binary: kubectl
    args: [rollout, restart, "deployment/{name}", "--namespace={namespace}"]
    params:
      name: *deployment
      namespace: *namespace
    consequence: recoverable
    revert:
      args: [rollout, undo, "deployment/{name}", "--namespace={namespace}"]
    check: *rolled-out
    confirm_within: 5m
    trusted: true
    match:
      # The revert needs the namespace, so a command without one is not covered.
      required: [rollout, restart, "deployment/{name}"]
      options:
        -n: "{namespace}"
        --namespace: "{namespace}"
