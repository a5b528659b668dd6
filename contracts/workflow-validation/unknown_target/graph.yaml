name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    retry_target: wrok
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
