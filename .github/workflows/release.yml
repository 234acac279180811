# A tag such as v1.2.0 becomes a draft release. Each build step also runs on your own machine.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: scripts/setup --no-dev
      - run: scripts/check-tag "$GITHUB_REF_NAME"
      - run: scripts/build-wheel
      - run: scripts/build-addon
      - run: scripts/build-release "$GITHUB_REF_NAME"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
