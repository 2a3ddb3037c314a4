# Publishes the playground from main. In the repository's settings, the source of Pages must be "GitHub Actions".
name: pages
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions: {contents: read}
concurrency: {group: pages}
jobs:
  build:
    runs-on: ubuntu-24.04
    defaults:
      run: {shell: "bash -el {0}"}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-node@v5
        with: {node-version: 22}
      - uses: mamba-org/setup-micromamba@v2
        with: {environment-file: crates/playground/environment.yml}
      - run: crates/playground/build
      - uses: actions/upload-pages-artifact@v4
        with: {path: crates/playground/site/dist}
  deploy:
    needs: build
    runs-on: ubuntu-24.04
    permissions: {pages: write, id-token: write}
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
