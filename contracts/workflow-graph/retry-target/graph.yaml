name: Fix
nodes:
  - id: fix
    kind: agent
    prompt: Make the tests pass.
    max_visits: 3
  - id: test
    kind: command
    script: make test
    idempotent: true
    timeout: "600"
    retry_target: fix
  - id: start
    kind: trigger
  - id: exit
    kind: output
edges:
  - from: start
    to: fix
  - from: fix
    to: test
  - from: test
    to: exit
