name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: tool_call
  - id: exit
    kind: output
