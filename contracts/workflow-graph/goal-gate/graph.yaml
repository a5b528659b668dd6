name: Gate
max_node_visits: 3
default_max_retries: 1
retry_target: build
nodes:
  - id: verify
    kind: command
    script: make check
    on_failure: continue
    goal_gate: true
  - id: start
    kind: trigger
  - id: build
    kind: agent
  - id: report
    kind: agent
  - id: exit
    kind: output
edges:
  - from: start
    to: build
  - from: build
    to: verify
  - from: verify
    to: report
  - from: report
    to: exit
