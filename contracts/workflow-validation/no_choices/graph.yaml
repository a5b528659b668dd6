name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: human
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
    condition: score > 3
