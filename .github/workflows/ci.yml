name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian 12 has the Puppet and the modules that answers are compared with.
    container:
      image: rust:bookworm
      # Real Puppet runs in a network namespace of its own.
      options: --cap-add SYS_ADMIN --cap-add NET_ADMIN
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # It installs Consul and the oldest Rust.
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$PWD"
      - run: bash .ci/run
