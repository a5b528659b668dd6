name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
  - id: stuck
    kind: agent
edges:
  - from: start
    to: work
  - from: work
    to: exit
  - from: work
    to: stuck
    condition: outcome=failed
