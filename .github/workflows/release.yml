name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read

env:
  REGISTRY: ghcr.io

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version of the crates
        run: test "v$(cargo pkgid crdlint | sed 's/.*[@#]//')" = "$GITHUB_REF_NAME"

  binaries:
    needs: version
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "TARGET_CC=musl-gcc" >>"$GITHUB_ENV"
      - name: Build and pack
        run: |
          rustup target add "$TARGET"
          mkdir dist
          for program in crdlint credhook; do
            cargo build --profile dist --locked --target "$TARGET" --package "$program"
            archive=$program-$TARGET.tar.gz
            tar -czf "dist/$archive" LICENSE -C "target/$TARGET/dist" "$program"
            (cd dist && shasum --algorithm 256 "$archive" >"$archive.sha256")
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Push the image, made of the binaries above
        run: |
          image=$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/credhook
          echo "IMAGE=$image" >>"$GITHUB_ENV"
          for pair in amd64:x86_64 arm64:aarch64; do
            mkdir "${pair%:*}"
            tar -xzf "dist/credhook-${pair#*:}-unknown-linux-musl.tar.gz" -C "${pair%:*}" credhook
            cp /etc/ssl/certs/ca-certificates.crt "${pair%:*}"
            buildah build --arch "${pair%:*}" --manifest credhook --build-context "binary=${pair%:*}" .
          done
          buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$GH_TOKEN"
          buildah manifest push --all credhook "docker://$image:${GITHUB_REF_NAME#v}"
      - name: Push the chart
        run: |
          yq --inplace '.image.repository = strenv(IMAGE)' charts/credhook/values.yaml
          helm package charts/credhook --version "${GITHUB_REF_NAME#v}" --app-version "${GITHUB_REF_NAME#v}" --destination dist
          helm registry login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$GH_TOKEN"
          helm push "dist/credhook-${GITHUB_REF_NAME#v}.tgz" "oci://${IMAGE%/*}/charts"
      - name: Publish the release
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
