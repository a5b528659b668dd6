name: Models
model_stylesheet: "\n        #audit  { llm_model: largest; }\n        .review { model: large; reasoning_effort:\
  \ high; }\n        tab     { model: small; }\n        *       { model: medium; provider: openai; }\n\
  \    "
nodes:
  - id: title
    kind: agent
    no_tools: true
  - id: read
    kind: agent
    no_tools: true
    classes:
      - review
  - id: audit
    kind: agent
    classes:
      - review
  - id: sign
    kind: agent
    model: own-1.5
    provider: anthropic
    classes:
      - review
  - id: start
    kind: trigger
  - id: draft
    kind: agent
  - id: exit
    kind: output
edges:
  - from: start
    to: draft
  - from: draft
    to: title
  - from: title
    to: read
  - from: read
    to: audit
  - from: audit
    to: sign
  - from: sign
    to: exit
