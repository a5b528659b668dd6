name: Gate
max_node_visits: 3
default_max_retries: 1
retry_target: build
steps:
  - id: build
    kind: agent
  - id: verify
    kind: command
    script: make check
    on_failure: continue
    goal_gate: true
  - id: report
    kind: agent
