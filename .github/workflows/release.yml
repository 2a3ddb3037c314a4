# A tag such as v0.1.0 builds the archives and wheels, and attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]
permissions: {contents: read}
jobs:
  build:
    strategy:
      matrix:
        include:
          - {target: x86_64-unknown-linux-musl, runner: ubuntu-24.04}
          - {target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025}
    runs-on: ${{ matrix.runner }}
    defaults:
      run: {shell: bash}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - name: Check that the tag is the version, where cargo binstall will look
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "version: ${GITHUB_REF_NAME#v}" packaging/helm/plugin.yaml
      - run: rustup target add "$TARGET"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Find the profile that guides the optimizer
        if: runner.os == 'Linux'
        run: |
          rustup component add llvm-tools
          packaging/train "$TARGET" "$RUNNER_TEMP/kadmit.profdata"
          echo "RUSTFLAGS=-Cprofile-use=$RUNNER_TEMP/kadmit.profdata" >> "$GITHUB_ENV"
      # A static binary runs on any Linux, so its wheel has both tags.
      - run: |
          tags=()
          if [[ $RUNNER_OS == Linux ]]; then
            tags=(--compatibility manylinux_2_17 musllinux_1_2)
          fi
          pipx run maturin build --target "$TARGET" --out packages "${tags[@]}"
      - run: |
          binary=target/$TARGET/dist/kadmit
          if [[ $RUNNER_OS == Windows ]]; then
            binary+=.exe
          fi
          packaging/try "$binary"
          packaging/archive "$TARGET" "$binary" packages
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.target }}", path: packages}
  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions: {contents: write}
    steps:
      - uses: actions/download-artifact@v5
        with: {path: packages, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --notes "See CHANGELOG.md." packages/*
        env:
          GH_TOKEN: ${{ github.token }}
