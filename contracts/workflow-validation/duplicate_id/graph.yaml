name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
  - id: work
    kind: agent
edges:
  - from: start
    to: work
  - from: work
    to: exit
