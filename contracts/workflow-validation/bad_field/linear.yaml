name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: condition
    field: =item.score > 3
  - id: exit
    kind: output
