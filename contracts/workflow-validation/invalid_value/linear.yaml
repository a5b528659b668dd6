name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    max_visits: 0
  - id: exit
    kind: output
