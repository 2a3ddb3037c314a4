name: admit
version: 0.1.0
usage: tell whether a chart will install, and whether its pods will be admitted
description: Renders a chart, and gives it to `kadmit check`. kadmit must be on the PATH.
platformCommand:
  - command: bash
    args: ["$HELM_PLUGIN_DIR/admit"]
