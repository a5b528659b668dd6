name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    schedule: 0 9 * * 1
  - id: exit
    kind: output
