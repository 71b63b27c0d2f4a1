# The steps of .ci/run, side by side, and the release checks. Each script installs what it needs.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:12
      # The tests read other processes' memory and use perf events.
      options: --init --cap-add SYS_PTRACE --cap-add PERFMON --security-opt seccomp=unconfined
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: tests
            run: scripts/test --enable-werror
          - name: sanitizers
            run: scripts/install-packages clang && scripts/build && scripts/sanitize
          - name: ports
            run: scripts/build && scripts/test-ports
          - name: linters
            run: >-
              scripts/install-packages clang-format clang-tidy shellcheck &&
              scripts/build && scripts/check-layers && scripts/lint
          - name: installation
            run: scripts/check-install
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ${{ matrix.run }}
