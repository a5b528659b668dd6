name: Faulty
nodes:
  - id: first
    kind: agent
  - id: work
    kind: agent
  - id: exit
    kind: output
edges:
  - from: first
    to: work
  - from: work
    to: exit
