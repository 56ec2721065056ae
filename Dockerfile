# credhook's image: one static binary, and the CA certificates by which it trusts Google.
#
#   docker build -t credhook .                               compiles it
#   docker build -t credhook --build-context binary=DIR .    takes a ready, static DIR/credhook,
#                                                            and DIR/ca-certificates.crt if it is there

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo rustc --locked --profile dist -p credhook --bin credhook -- -C target-feature=+crt-static

FROM scratch AS binary
COPY --from=build /src/target/dist/credhook /etc/ssl/certs/ca-certificates.crt /

FROM scratch
LABEL org.opencontainers.image.title="credhook" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=binary --chmod=0555 /credhook /ca-certificates.cr[t] /
ENV SSL_CERT_FILE=/ca-certificates.crt
# A number, since the kubelet cannot tell that a name is not root.
USER 65532:65532
EXPOSE 10250 8080
ENTRYPOINT ["/credhook"]
