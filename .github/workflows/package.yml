name: Package

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          args: release --clean ${{ github.ref_type != 'tag' && '--snapshot' || '' }}
      - run: sudo .ci/try-deb dist/backstay_*_amd64.deb
      - run: .ci/try-clone
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist/*.tar.gz
            dist/*.zip
            dist/*.deb
            dist/*.rpm
            dist/*checksums.txt

  macos-tray:
    runs-on: macos-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: |
          for arch in amd64 arm64; do
            CGO_ENABLED=1 GOARCH=$arch go build -trimpath -o "tray-$arch" ./cmd/backstay-tray
          done
          lipo -create -output backstay-tray tray-amd64 tray-arm64
          tar -czf backstay-tray_darwin_all.tar.gz backstay-tray LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: macos-tray
          path: backstay-tray_darwin_all.tar.gz
