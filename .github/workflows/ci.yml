name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    # The suites fetch some of their tools from Debian, and others from conda-forge.
    container:
      image: rust:1.95-bookworm
      options: --shm-size=1g
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: .ci/run

      - name: Build the packages
        run: |
          mkdir packages
          cargo build --release -p aoi-server -p aoi-tui
          tar -czf packages/aoi-linux-x86_64.tar.gz -C target/release aoi-server aoi-tui
          cargo xtask install-c --prefix "$PWD/target/c"
          tar -czf packages/aoi-c-linux-x86_64.tar.gz -C target/c .
          cargo package -p aoi-core
          cargo xtask js
          npm pack ./bindings/js --pack-destination packages
          cargo xtask csharp
          cargo xtask python
          cargo xtask java
          cp target/package/*.crate target/nuget/*.nupkg target/wheels/*.whl target/java/aoi-engine-* packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages
          if-no-files-found: error
