name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: human
    default_choice: exti
    timeout: 1h
  - id: exit
    kind: output
