name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: last
    kind: agent
edges:
  - from: start
    to: work
  - from: work
    to: last
