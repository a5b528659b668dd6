- id: check-workflows
  name: check workflows
  description: Validates agent workflows and refuses loops that nothing stops.
  entry: kandev check_workflows
  language: python
  require_serial: true  # one start and one report, not one for each core
  # DOT anywhere; TOML, YAML and JSON only in a workflows or pipelines folder, and not GitHub's own.
  files: (?i)\.(dot|gv|fabro)$|(^|/)(workflows|pipelines)/.*\.(toml|ya?ml|json)$
  exclude: (^|/)\.(github|gitea|forgejo)/
