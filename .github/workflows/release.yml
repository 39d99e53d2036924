# Builds the tarballs for Linux and macOS on both processors. A tag such as v0.2.0 also drafts a release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/release --out release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: release/daymark-*

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: release
          merge-multiple: true
      - name: Add the checksums and the install script
        working-directory: release
        run: |
          # This fails unless the tag is the version in Cargo.toml, where cargo-binstall looks.
          cat "daymark-${GITHUB_REF_NAME#v}"-*.tar.gz.sha256 >SHA256SUMS
          sha256sum --check SHA256SUMS
          address=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          sed "s|^published=''$|published='$address'|" ../scripts/install.sh >install.sh
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." release/*
        env:
          GH_TOKEN: ${{ github.token }}
