# The build context holds pins.toml, and a hatpin executable for the machine that builds.
ARG BASE=debian:bookworm-slim

# This stage runs natively, whichever platform the image is for.
FROM --platform=$BUILDPLATFORM $BASE AS tools
ARG TARGETPLATFORM
# Another version is refused without its digest. `hatpin digest goose@VERSION` prints both.
ARG HR_GOOSE_VERSION
ARG HR_GOOSE_SHA256
# For a network with its own mirrors.
ARG HATPIN_MIRROR
ARG HATPIN_SHARED_CACHE
ARG npm_config_registry
WORKDIR /src
# For Python or Node tools, also: COPY locks locks
COPY hatpin pins.toml ./
# BuildKit gives /usr/local the time of /out, which must therefore not be the clock's.
RUN --mount=type=cache,target=/var/cache/hatpin \
    ./hatpin install --target "$TARGETPLATFORM" --bin-dir /out/bin --cache-dir /var/cache/hatpin \
    && touch -r /out/bin /out

FROM $BASE
# Copied with its parent, since a builder puts the current time on the directory that it copies into.
COPY --from=tools /out/ /usr/local/
USER 1000:1000
ENV HOME=/tmp
CMD ["goose", "--help"]
