#!/bin/sh
# Written by hatpin: starts a Python of the series that this environment's wheels are for.
find_python() (
  fits="import os, sys; sys.exit('%d.%d' % sys.version_info[:2] != '@SERIES@' or sys.implementation.name != 'cpython' or 't' in sys.abiflags or '@CPU@' not in os.uname().machine)"
  set -f
  IFS=:
  for name in python@SERIES@ python3 python; do
    for dir in $PATH; do
      # A relative entry would let the working directory choose.
      case $dir in /*) ;; *) continue ;; esac
      # This script, or the same one of another tool, may be on PATH itself.
      [ -e "$dir/../lib/start.py" ] && continue
      # Another tool's script may be linked into a bin directory. When it is asked, it must not start asking too.
      [ "${HATPIN_FINDING_PYTHON-}" ] && exit
      [ -x "$dir/$name" ] && HATPIN_FINDING_PYTHON=1 "$dir/$name" -I -S -c "$fits" </dev/null >/dev/null 2>&1 &&
        printf %s "$dir/$name" && exit
    done
  done
  echo "This tool was installed for Python @SERIES@, which is not on PATH. Put it there, or run 'hatpin install'." >&2
)
