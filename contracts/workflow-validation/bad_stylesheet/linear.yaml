name: Faulty
model_stylesheet: .review { model large; }
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
  - id: exit
    kind: output
