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
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # The tests' peers are Debian's packages, and their sandboxes need namespaces.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update -qq && apt-get install -qq -y bzip2
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      - run: .ci/run
        env:
          GOTOOLCHAIN: auto

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go vet ./...
      - run: go test ./...
      - name: Check the launchd agent
        run: |
          go build -o "$RUNNER_TEMP/" ./cmd/...
          "$RUNNER_TEMP/backstay" service install --print | plutil -lint -

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go vet ./...
      # The other packages' tests start POSIX programs.
      - run: go test ./internal/account ./internal/socket ./internal/daemon ./internal/effect ./internal/policy ./internal/text ./internal/autostart ./internal/desktop ./cmd/backstay-tray
      - name: Delete a folder, and undo that
        run: |
          go build -o "$RUNNER_TEMP/" ./cmd/backstay
          mkdir -p "$RUNNER_TEMP/project/data"
          cd "$RUNNER_TEMP/project"
          echo precious >data/notes
          ../backstay run -- rm -r data
          test ! -e data
          ../backstay undo --yes
          grep -x precious data/notes
