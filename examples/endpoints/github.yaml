# Lets an agent read GitHub and tend issues and pull requests, without ever holding the token.
# Give it to `backstay server start --config`, or copy its two lists into your own config.
#
# Reads pass, and each write that is not listed waits for a person: opening an issue or a pull request, which can't
# be deleted; merging; deleting a label, which strips it from every issue; and all of GraphQL, as that is one POST.
# A rollback doesn't recall the notifications and the workflows that a write has set off.
secrets:
  - name: github
    file: /etc/backstay/github.token # a fine-grained token, for only the repositories that the agent works on

endpoints:
  - name: github
    upstream: https://api.github.com
    secret: github
    pass_headers: [X-GitHub-Api-Version]
    confirm_within: 30m
    rules:
      - deny: DELETE /repos/*/*
        reason: a repository is deleted by hand
      - deny: POST /repos/*/*/transfer
        reason: a repository is given away by hand
      - deny: write /repos/*/*/keys/**
        reason: a deploy key would get round the proxy
      - deny: write /repos/*/*/actions/runners/**
        reason: a runner's token would get round the proxy

      - allow: POST /markdown # it only renders text
        consequence: reversible

      # Labels, assignees and the milestone are read as objects, but written by name or number.
      # An issue that a rollback closes again doesn't get its state_reason back.
      - allow: PATCH /repos/{owner}/{repo}/issues/{number}
        consequence: recoverable
        revert:
          fields:
            - title
            - body
            - state
            - labels: labels.#.name
            - assignees: assignees.#.login
            - milestone: milestone.number

      - allow: POST /repos/{owner}/{repo}/issues/{number}/comments
        consequence: recoverable
        revert:
          write: DELETE /repos/{owner}/{repo}/issues/comments/{reply.id}
          fields: [body]

      - allow: PATCH /repos/{owner}/{repo}/issues/comments/{id}
        consequence: recoverable
        revert:
          fields: [body]

      - allow: PATCH /repos/{owner}/{repo}/pulls/{number}
        consequence: recoverable
        revert:
          fields: [title, body]

      # Not new_name, which would move the label to another path.
      - allow: PATCH /repos/{owner}/{repo}/labels/{name}
        consequence: recoverable
        revert:
          fields: [color, description]

      - allow: PUT /repos/{owner}/{repo}/topics
        consequence: recoverable
        revert:
          fields: [names]
