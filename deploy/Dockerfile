# aoi-server in a container. Build it from the project's root; docs/deployment.md has the steps.

FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p aoi-server

FROM debian:bookworm-slim
RUN useradd --system --uid 900 aoi && install -d -o aoi -m 700 /data
COPY --from=build /src/target/release/aoi-server /usr/local/bin/
USER 900
VOLUME /data
# On this address, the server refuses to start without AOI_TOKEN.
ENV AOI_LISTEN=0.0.0.0:7070 AOI_DATA_DIR=/data
EXPOSE 7070
ENTRYPOINT ["aoi-server"]
