name: Forks
nodes:
  - id: race
    kind: fork
    max_parallel: 2
  - id: winner
    kind: join
    join_policy: first_success
  - id: split
    kind: fork
  - id: exit
    kind: output
    destination:
      kind: owner
  - id: start
    kind: trigger
  - id: fast
    kind: agent
  - id: careful
    kind: agent
  - id: cheap
    kind: agent
  - id: facts
    kind: agent
  - id: sources
    kind: agent
  - id: summary
    kind: agent
  - id: style
    kind: agent
edges:
  - from: start
    to: race
  - from: race
    to: fast
  - from: race
    to: careful
  - from: race
    to: cheap
  - from: fast
    to: winner
  - from: careful
    to: winner
  - from: cheap
    to: winner
  - from: winner
    to: split
  - from: split
    to: facts
  - from: facts
    to: sources
  - from: sources
    to: summary
  - from: split
    to: style
  - from: style
    to: summary
  - from: summary
    to: exit
