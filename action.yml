name: kadmit
description: Installs a release of kadmit, a simulator of Kubernetes admission, and puts it on the PATH.
branding: {icon: shield, color: blue}
inputs:
  version:
    description: The tag of the release. It is needed only if `uses` names a commit or a branch in place of a tag.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
        VERSION: ${{ inputs.version || github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/packaging/install" "$RELEASES/$VERSION" "$RUNNER_TEMP/kadmit" && echo "$RUNNER_TEMP/kadmit" >> "$GITHUB_PATH"'
