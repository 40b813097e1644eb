# Lets an agent plan and apply one stack. tofu does whatever the files in its directory say,
# even to plan, so both verbs pin a directory. The agent must not be able to write to it.
verbs:
  - name: preview-plan
    description: Show what an apply would change in the preview stack
    binary: tofu
    args: [plan, -input=false]
    cwd: /srv/infra/preview
    consequence: reversible
    trusted: true
    # -chdir, -var, -var-file and -destroy are not listed, and so not covered.
    match:
      required: [plan]
      options:
        -input=: 'false'
        -no-color:
        -detailed-exitcode:

  - name: preview-apply
    description: Bring the preview stack into line with its reviewed files
    binary: tofu
    args: [apply, -auto-approve, -input=false]
    cwd: /srv/infra/preview
    # This is your word that the stack holds no data, so that applying its earlier files brings
    # it back. For a stack with a database, write irreversible: each apply then waits for you.
    consequence: reversible
    trusted: true
    match:
      required: [apply]
      options:
        -auto-approve:
        -input=: 'false'
        -no-color:
