name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    max_visits: many
  - id: exit
    kind: output
