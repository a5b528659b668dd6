name: Faulty
steps:
  - id: start
    kind: trigger
    schedule: 0 25 * * 1
  - id: work
    kind: agent
  - id: exit
    kind: output
