"""Small workflows that use much of each format. The fuzzer mutates them, and tests read them."""

DOT = r"""// A fix loop
strict digraph "Réparer 修复" {
    graph [goal="Make it " + "pass", default_max_retry=1, max_node_visits=4
           model_stylesheet="* { model: gpt-5.4; } .check-it { reasoning_effort: high; }"]
    node [timeout=900s]; edge [color=grey]
    start [shape=Mdiamond, schedule="0 9 * * 1", timezone="Europe/Berlin"]
    subgraph cluster_check {
        label = "Check it"
        test [script="make test\necho \"done\"", goal_gate=true, retry_target=fix]
        review [label=<<b>Review</b>>, llm_prompt="Review $goal"]
    }
    /* both at once */
    split [shape=component, max_parallel=2] merge [shape=tripleoctagon]
    ask [type="wait.human", label="Ship?", human.default_choice=exit, timeout=1h]
    pause [shape=insulator duration=5m]
    exit [destination="channel:inbox"]
    start -> fix:e -> split -> {test review} -> merge -> ask
    ask -> exit [label="[Y] Yes"]
    ask -> pause [label="[N] No", max_visits=2]
    pause -> fix [condition="outcome=success && context.n < 3 || !x matches '^a+'", weight=2]
}
"""

TOML = '''# A condition and a loop
name = "Réparer 修复"
description = """
Two lines,
and more."""

[[node]]
id = "start"
kind = "trigger"
schedule = "*/15 9-17 * * mon-fri"
config = { recursion_limit = 12 }

[[node]]
id = "work"
kind = "agent"
summary = 'Do the work'
classes = ["a", "b"]

[[node]]
id = "good"
kind = "condition"
[node.config]
field = "=item.is_good"

[[node]]
id = "send"
kind = "output"
destination.kind = "channel"
destination.target = "inbox"

[[edge]]
from = "start"
to = "work"

[[edge]]
from = "work"
to = "good"

[[edge]]
from = "good"
to = "send"
label = "yes"

[[edge]]
from = "good"
to = "work"
label = "no"
'''

LINEAR_YAML = """# Steps in a row
name: Réparer 修复
schedule: "0 9 * * 1"
timezone: Europe/Berlin
steps:
  - &writer
    id: write
    prompt: |
      Write it.
      Be brief.
    max_visits: 3
  - <<: *writer
    id: polish
  - {id: test, script: make test, retry_target: write, timeout: 10m}
  - id: send
    kind: output
    destination: {kind: owner}
"""

PIPELINE_YAML = """version: 1
type: kandev_workflow
workflows:
  - name: Livraison 交付
    steps:
      - name: Build
        position: 0
        prompt: "{{task_prompt}}"
        events:
          on_enter: [{type: auto_start_agent}]
          on_turn_complete:
            - type: move_to_next
              config: {if: {wait_for_quorum: {threshold: "n_approve:2"}}}
      - name: Review
        position: 1
        wip_limit: 2
        events:
          on_turn_start:
            - type: move_to_step
              config: {step_position: 0, requires_approval: true}
"""

GRAPH_JSON = """{
  "name": "Réparer 修复",
  "nodes": [
    {"id": "start", "kind": "trigger", "schedule": "0 9 1 * *", "timezone": "UTC"},
    {"id": "write", "kind": "agent", "prompt": "Write \\"it\\".\\n", "max_retries": 2},
    {"id": "ask", "kind": "human", "extra": [1, 2.5, null, true]},
    {"id": "send", "kind": "output", "destination": {"kind": "email", "target": "a@example.org"}}
  ],
  "edges": [
    {"from": "start", "to": "write"},
    {"from": "write", "to": "ask", "condition": "outcome=succeeded", "weight": 1},
    {"from": "ask", "to": "write", "freeform": true},
    {"from": "ask", "to": "send", "label": "Send"}
  ]
}
"""

PIPELINE_JSON = """{"name": "Delivery", "steps": [
  {"id": "build", "position": 0, "stage": "in_progress", "agent_profile": {"name": "x"},
   "events": {"on_enter": [{"type": "auto_start_agent"}],
              "on_turn_complete": [{"type": "move_to_step", "config": {"step_id": "review"}}]}},
  {"id": "review", "name": "Review", "position": 1, "is_start_step": true}]}
"""

SEEDS = {
    "dot": [DOT],
    "toml": [TOML],
    "yaml": [LINEAR_YAML, PIPELINE_YAML],
    "json": [GRAPH_JSON, PIPELINE_JSON],
}
