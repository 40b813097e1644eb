# Lets an agent look at any service, and restart one. Put your own in place of nginx.
verbs:
  - name: service-status
    description: Show a service's state and its last log lines
    binary: systemctl
    args: [status, --no-pager, "{unit}"]
    params:
      unit: {pattern: '[A-Za-z0-9][A-Za-z0-9@._-]*', required: true}
    consequence: reversible
    trusted: true
    # Also covers `systemctl status nginx -n 50`, but not --host or --machine.
    match:
      required: [status, "{unit}"]
      options:
        --no-pager:
        --full:
        -l:
        -n: '[0-9]{1,4}'

  - name: restart-nginx
    description: Restart nginx, and start it again if it doesn't come back
    binary: systemctl
    args: [restart, "{unit}"]
    params:
      unit: {pattern: 'nginx(\.service)?', default: nginx.service}
    consequence: recoverable
    # A restart can't be taken back. What can be restored is a running service.
    revert: [systemctl, start, "{unit}"]
    check: [systemctl, is-active, --quiet, "{unit}"]
    confirm_within: 60s
    trusted: true
