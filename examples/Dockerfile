# One layer for each tool, so that moving one pin changes one layer.
# The build context holds pins.toml, and a hatpin executable for the machine that builds.
ARG BASE=debian:bookworm-slim

# The stages that install run natively, whichever platform the image is for.
FROM --platform=$BUILDPLATFORM $BASE AS installer
ARG TARGETPLATFORM
# These are for a network with its own mirrors.
ARG HATPIN_MIRROR
ARG HATPIN_SHARED_CACHE
ARG npm_config_registry
ENV HATPIN_BIN_DIR=/out/usr/local/bin HATPIN_CACHE_DIR=/var/cache/hatpin
WORKDIR /src
# For Python or Node tools, also: COPY locks locks
COPY hatpin pins.toml ./

# Each tool has a stage. `touch` takes the clock's time off the parent directories, which makes the layer reproducible.
FROM installer AS goose
# Another version is refused without its digest. `hatpin digest goose@VERSION` prints both.
ARG HR_GOOSE_VERSION
ARG HR_GOOSE_SHA256
RUN --mount=type=cache,target=/var/cache/hatpin \
    ./hatpin install goose --target "$TARGETPLATFORM" \
    && touch -r /out/usr/local/bin /out/usr/local /out/usr /out

FROM installer AS codex
RUN --mount=type=cache,target=/var/cache/hatpin \
    ./hatpin install codex --target "$TARGETPLATFORM" \
    && touch -r /out/usr/local/bin /out/usr/local /out/usr /out

# Codex refuses a home directory under /tmp.
FROM --platform=$BUILDPLATFORM $BASE AS home
RUN install -d -o 1000 -g 1000 /out/home/agent && touch -d @0 /out/home/agent /out/home /out

FROM $BASE
COPY --link --from=home /out/ /
COPY --link --from=goose /out/ /
COPY --link --from=codex /out/ /
USER 1000:1000
ENV HOME=/home/agent
CMD ["goose", "--help"]
