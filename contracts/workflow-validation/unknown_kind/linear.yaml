name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: humna
  - id: exit
    kind: output
