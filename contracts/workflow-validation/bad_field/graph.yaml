name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: condition
    field: =item.score > 3
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
