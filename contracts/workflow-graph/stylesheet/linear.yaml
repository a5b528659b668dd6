name: Models
model_stylesheet: "\n        #audit  { llm_model: largest; }\n        .review { model: large; reasoning_effort:\
  \ high; }\n        tab     { model: small; }\n        *       { model: medium; provider: openai; }\n\
  \    "
steps:
  - id: draft
    kind: agent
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
