name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: humna
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
