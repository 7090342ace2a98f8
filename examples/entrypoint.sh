#!/bin/sh
# A service's entry point: puts the harnesses of $HARNESSES on a data volume, then starts the service.
set -euf
: "${HARNESSES:=goose}" "${DATA:=/data}" "${RUN_AS:=1000}"

# A new volume belongs to root. Nothing is downloaded or run as root.
if [ "$(id -u)" = 0 ]; then
  chown "$RUN_AS:$RUN_AS" "$DATA"
  HOME=$DATA exec setpriv --reuid "$RUN_AS" --regid "$RUN_AS" --clear-groups "$0" "$@"
fi

export HATPIN_BIN_DIR="$DATA/bin" HATPIN_CACHE_DIR="$DATA/cache" PATH="$DATA/bin:$PATH"
# One run each, so that not even an unknown name or a refused override stops the others.
for harness in $(echo "$HARNESSES" | tr , ' '); do
  hatpin install -- "$harness" || echo "$harness could not be installed; going on" >&2 &
done
wait
exec "$@"
