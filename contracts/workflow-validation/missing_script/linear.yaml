name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: command
  - id: exit
    kind: output
