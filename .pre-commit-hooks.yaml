# Both hooks use the kadmit on the PATH.
- id: kadmit-run
  name: kadmit run
  description: Replays all scenarios when any YAML or JSON file changes. `args` names their files or folders.
  entry: kadmit run
  args: [tests/admission]
  language: system
  types_or: [yaml, json]
  pass_filenames: false
- id: kadmit-lint
  name: kadmit lint
  description: Looks for mistakes in admission policies, bindings and webhook configurations. `args` names their folders.
  entry: kadmit lint -f
  args: [policies]
  language: system
  types_or: [yaml, json]
  pass_filenames: false
