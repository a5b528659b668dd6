name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
  - id: orphan
    kind: agent
edges:
  - from: start
    to: work
  - from: work
    to: exit
  - from: orphan
    to: exit
