FROM docker.io/library/rust:1.95-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package kwire

FROM docker.io/library/debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /var/log/kwire /var/lib/kwire
COPY --from=build /src/target/release/kwire /usr/local/bin/kwire
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["kwire"]
CMD ["--config", "/etc/kwire/kwire.toml", "--listen", "0.0.0.0:8080"]
