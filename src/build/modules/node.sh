#!/bin/sh
# Written by hatpin: starts the first Node on PATH that this tool supports.
fits() {
  case $1 in v*[!0-9.]*) return 1 ;; v*.*.*) ;; *) return 1 ;; esac
  set -- "${1#v}" "${1#*.}"
  _number=$((${1%%.*} * 1000000 + ${2%.*} * 1000 + ${2#*.}))
  [ $((IN_RANGE)) = 1 ]
}

find_node() (
  set -f
  IFS=:
  for dir in $PATH; do
    # A relative entry would let the working directory choose.
    case $dir in /*) ;; *) continue ;; esac
    [ -x "$dir/node" ] && fits "$("$dir/node" --version </dev/null 2>/dev/null)" && HAS_CPU &&
      printf %s "$dir/node" && exit
  done
  echo "This tool needs Node @RANGE@, which is not on PATH. Put it there, or run 'hatpin install'." >&2
)
