name: admit
version: 0.1.0
usage: tell whether a chart will install, and whether its pods will be admitted
description: Renders a chart, and gives it to `kadmit check`. kadmit must be on the PATH.
# Before 3.17, Helm knows neither `args` nor a `platformCommand` for every system.
command: bash $HELM_PLUGIN_DIR/admit
