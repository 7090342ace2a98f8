#!/bin/sh
# Written by hatpin: starts a Python of the series that this environment's wheels are for.
series=@SERIES@
self=$(command -p readlink -f -- "$0") || exit 127
fits="import sys; sys.exit('%d.%d' % sys.version_info[:2] != '$series' or sys.implementation.name != 'cpython' or 't' in sys.abiflags)"

set -f
IFS=:
for _name in "python$series" python3 python; do
  for _dir in $PATH; do
    # A relative entry would let the working directory choose.
    case $_dir in /*) ;; *) continue ;; esac
    # This script may be on PATH itself, and so may its twin in another tool.
    [ -e "$_dir/../lib/start.py" ] && continue
    if [ -x "$_dir/$_name" ] && "$_dir/$_name" -I -S -c "$fits" </dev/null >/dev/null 2>&1; then
      exec "$_dir/$_name" -S "${self%/bin/python}/lib/start.py" "$@"
    fi
  done
done
echo "This tool was installed for Python $series, which is not on PATH. Put it there, or run 'hatpin install'." >&2
exit 127
