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
      # This script may be on PATH itself, and so may its twin in another tool.
      [ -e "$dir/../lib/start.py" ] && continue
      # Asked in turn, a twin that is linked into a bin directory must not ask back.
      [ "$HATPIN_FINDING_PYTHON" ] && exit
      [ -x "$dir/$name" ] && HATPIN_FINDING_PYTHON=1 "$dir/$name" -I -S -c "$fits" </dev/null >/dev/null 2>&1 &&
        printf %s "$dir/$name" && exit
    done
  done
  echo "This tool was installed for Python @SERIES@, which is not on PATH. Put it there, or run 'hatpin install'." >&2
)
