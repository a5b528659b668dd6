name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    retry_target: wrok
  - id: exit
    kind: output
