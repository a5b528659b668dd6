name: Digest
goal: 'Résumé of the week: 週報'
nodes:
  - id: start
    kind: trigger
    schedule: 0 9 * * 1
    timezone: Europe/Berlin
  - id: write
    kind: agent
    name: Write
    prompt: Write $goal.
    agent: writer
    timeout: 900s
    max_retries: 2
  - id: pause
    kind: wait
    duration: 1h30m
  - id: send
    kind: output
    destination:
      kind: channel
      target: inbox
edges:
  - from: start
    to: write
  - from: write
    to: pause
  - from: pause
    to: send
