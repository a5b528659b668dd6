name: ' '
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
