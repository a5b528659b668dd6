name: Approval
nodes:
  - id: plan
    kind: agent
    max_visits: 5
  - id: approve
    kind: human
    name: Approve the plan?
    timeout: 2d
    default_choice: D
  - id: send
    kind: output
    shape: doublecircle
    destination:
      kind: email
      target: team@example.com
  - id: start
    kind: trigger
  - id: exit
    kind: output
edges:
  - from: start
    to: plan
  - from: plan
    to: approve
  - from: approve
    to: send
    label: '[A] Approve'
  - from: approve
    to: exit
    label: D) Drop
  - from: approve
    to: plan
    freeform: true
