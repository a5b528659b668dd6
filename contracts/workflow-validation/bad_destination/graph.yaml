name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
    destination:
      kind: email
      target: nobody
edges:
  - from: start
    to: work
  - from: work
    to: exit
