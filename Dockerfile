# The image of the Home Assistant app, for arm64 and amd64. With `run` as its command, it is an ordinary unit.

FROM rust:1.94-slim-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends pkg-config libasound2-dev
WORKDIR /source
COPY . .
RUN cargo build --release --locked --no-default-features

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates libasound2 tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/sayso /usr/bin/sayso
ARG BUILD_VERSION BUILD_ARCH
LABEL io.hass.type=app io.hass.version=$BUILD_VERSION io.hass.arch=$BUILD_ARCH
ENV SAYSO_CACHE=/data/cache STATE_DIRECTORY=/data
WORKDIR /config
EXPOSE 10555
ENTRYPOINT ["sayso"]
CMD ["app"]
