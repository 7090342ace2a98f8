"""Compiles the files that LIST names, relative to the working directory.

LIST holds the path of each source and then that of its bytecode, each ending in NUL.
"""

import os
import py_compile
import sys


def without_length_limit(path: str) -> str:
    """Windows refuses an ordinary path of more than 259 characters."""
    if os.name != "nt":
        return path
    absolute = os.path.abspath(path)
    if absolute.startswith("\\\\?\\"):
        return absolute
    if absolute.startswith("\\\\"):
        return "\\\\?\\UNC" + absolute[1:]
    return "\\\\?\\" + absolute


def compile_all(listing: str) -> None:
    with open(listing, encoding="utf-8", newline="") as file:
        paths = file.read().split("\0")
    for index in range(0, len(paths) - 1, 2):
        try:
            # Bytecode of this kind holds no time, and stays valid wherever it moves.
            py_compile.compile(
                without_length_limit(paths[index]),
                without_length_limit(paths[index + 1]),
                dfile=paths[index],
                doraise=True,
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )
        except py_compile.PyCompileError:
            # Packages ship templates, and code for other versions of Python.
            continue


compile_all(sys.argv[1])
