# What `build` needs besides Node.js, for conda or micromamba.
name: kadmit-playground
channels: [conda-forge]
dependencies:
  - rust >=1.95
  - rust-std-wasm32-unknown-unknown
  - clang
