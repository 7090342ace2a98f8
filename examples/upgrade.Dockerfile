# Adds one layer to an image made by examples/Dockerfile, with another version of Goose in it.
ARG IMAGE=agent
FROM $IMAGE
ARG HR_GOOSE_VERSION
ARG HR_GOOSE_SHA256
ARG HATPIN_MIRROR
ARG npm_config_registry
USER root
# hatpin is mounted, not copied, so it stays out of the image.
RUN --mount=type=bind,target=/src --mount=type=cache,target=/var/cache/hatpin \
    /src/hatpin install goose --manifest /src/pins.toml --cache-dir /var/cache/hatpin
USER 1000:1000
