name: Faulty
nodes:
  - id: start
    kind: trigger
    schedule: 0 9 * * 1
    timezone: Europe/Berln
  - id: work
    kind: agent
  - id: exit
    kind: output
edges:
  - from: start
    to: work
  - from: work
    to: exit
