name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    timeout: soon
  - id: exit
    kind: output
