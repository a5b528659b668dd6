name: Faulty
steps:
  - id: start
    kind: trigger
  - id: ' '
    kind: agent
  - id: exit
    kind: output
