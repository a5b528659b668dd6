name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    max_visits: 0
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
