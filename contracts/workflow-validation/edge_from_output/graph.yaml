name: Faulty
max_node_visits: 2
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
  - from: exit
    to: work
