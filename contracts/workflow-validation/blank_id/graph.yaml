name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: ' '
    kind: agent
  - id: exit
    kind: output
edges:
  - from: start
    to: ' '
  - from: ' '
    to: exit
