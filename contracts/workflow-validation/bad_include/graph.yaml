name: Faulty
nodes:
  - id: start
    kind: trigger
  - id: work
    kind: agent
    prompt: '@prompts/absent.md'
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
