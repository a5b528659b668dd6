name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: human
    default_choice: exti
    timeout: 1h
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
