name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    agent: writter
  - id: exit
    kind: output
