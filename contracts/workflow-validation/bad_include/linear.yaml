name: Faulty
steps:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    prompt: '@prompts/absent.md'
  - id: exit
    kind: output
