name: Conditions
max_node_visits: 4
nodes:
  - id: review
    kind: agent
    prompt: Review the change.
    no_tools: true
  - id: route
    kind: condition
  - id: start
    kind: trigger
  - id: ship
    kind: agent
  - id: rework
    kind: agent
  - id: ask
    kind: agent
  - id: exit
    kind: output
edges:
  - from: start
    to: review
  - from: review
    to: route
  - from: route
    to: ship
    condition: outcome=success && context.score >= 80
    weight: 2
  - from: route
    to: rework
    condition: outcome=fail || !(notes contains clean)
    max_visits: 2
  - from: route
    to: ask
    condition: context.version matches ^v0\.
    weight: 1
  - from: route
    to: ask
  - from: ask
    to: ship
    label: Ship
  - from: ask
    to: rework
    label: Rework
  - from: rework
    to: review
  - from: ship
    to: exit
