# crdlint's image, for CI systems that run each job in one: with git, and Helm and kustomize for --render.
#
#   docker build -f lint/Dockerfile -t crdlint .                               compiles it
#   docker build -f lint/Dockerfile -t crdlint --build-context binary=DIR .    takes a ready, static DIR/crdlint

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo rustc --locked --profile dist -p crdlint --bin crdlint -- -C target-feature=+crt-static

FROM scratch AS binary
COPY --from=build /src/target/dist/crdlint /crdlint

FROM alpine:3.22
LABEL org.opencontainers.image.title="crdlint" \
      org.opencontainers.image.licenses="Apache-2.0"
# A CI job's checkout often belongs to another user, and git would refuse to read it.
RUN apk add --no-cache git helm kustomize && git config --system safe.directory '*'
COPY --from=binary --chmod=0555 /crdlint /usr/local/bin/crdlint
# No entrypoint, since GitLab and Tekton start a shell.
CMD ["crdlint", "check"]
