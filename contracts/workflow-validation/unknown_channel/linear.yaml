name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
    destination:
      kind: channel
      target: inbx
