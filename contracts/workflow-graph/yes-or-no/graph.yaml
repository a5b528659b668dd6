name: Triage
nodes:
  - id: start
    kind: trigger
    recursion_limit: 12
  - id: triage
    kind: agent
    summary: Decide whether the report is complete.
  - id: whole
    kind: condition
    field: =item.complete
  - id: exit
    kind: output
  - id: enquire
    kind: agent
edges:
  - from: start
    to: triage
  - from: triage
    to: whole
  - from: whole
    to: exit
    label: 'yes'
  - from: whole
    to: enquire
    label: 'no'
  - from: enquire
    to: triage
