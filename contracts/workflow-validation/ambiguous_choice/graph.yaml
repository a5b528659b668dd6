name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: human
  - id: exit
    kind: output
  - id: other
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
    label: '[A] Approve'
  - from: work
    to: other
    label: '[A] Abort'
