name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
    destination:
      target: inbox
edges:
  - from: start
    to: work
  - from: work
    to: exit
