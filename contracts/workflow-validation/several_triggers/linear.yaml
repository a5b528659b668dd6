name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: trigger
  - id: exit
    kind: output
