name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    schedule: 0 9 * * 1
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
