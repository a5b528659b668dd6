name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: fork
  - id: exit
    kind: output
  - id: other
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
  - from: work
    to: other
