# The tests run only on Linux, so this keeps the macOS code compiling between releases.
name: macOS types

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: |
          rustup toolchain install 1.95 --profile minimal --component clippy --target aarch64-apple-darwin
          rustup default 1.95
      - run: scripts/check-macos
