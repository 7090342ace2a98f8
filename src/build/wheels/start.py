"""Written by hatpin: makes a plain Python act as the interpreter of this environment.

An ordinary virtual environment names its Python by an absolute path, and so cannot move.
This file is run with -S, so the system's own packages are never loaded.
"""

import sys

# Python searches PYTHONPATH before its standard library, so a project's own `types.py`
# would break the imports below. Until `enter`, only the standard library is searched.
ARCHIVE = f"python{sys.version_info[0]}{sys.version_info[1]}.zip"
START = max((i for i, path in enumerate(sys.path) if path.endswith(ARCHIVE)), default=0)
LEADING_PATHS = sys.path[:START]
del sys.path[:START]

import os
import pkgutil
import runpy
import site
import types


def restart_with_options(args: list[str]) -> None:
    """Options such as -u and -X take effect only when an interpreter starts."""
    options: list[str] = []
    while args and args[0][:1] == "-" and args[0][:2] not in ("-", "-c", "-m"):
        option = args.pop(0)
        if option in ("-W", "-X") and args:
            options += [option, args.pop(0)]
        elif option[1] in "WX-":
            options.append(option)
        elif len(option) > 2:
            options.append(option[:2])
            args.insert(0, "-" + option[2:])
        else:
            options.append(option)
    if options:
        command = [sys.executable, *options, "-S", __file__, *args]
        # On Windows, exec would return to the caller at once.
        if os.name == "nt":
            sys.exit(__import__("subprocess").call(command))
        os.execv(sys.executable, command)


def enter(root: str, pythonpath: list[str]) -> None:
    """The locked packages come before any that PYTHONPATH adds."""
    name = "python.exe" if os.name == "nt" else "python"
    sys.executable = os.path.join(root, "bin", name)
    sys.prefix = sys.exec_prefix = root
    # From Python 3.14 on, site.main() leaves these as the system had them.
    site.PREFIXES[:] = [root]
    site.main()
    sys.path += map(os.path.abspath, pythonpath)


def run(args: list[str], has_own_directory: bool) -> None:
    """Does what `python ARGS` would."""
    first = args[0] if args else "-"
    if first[:2] in ("-c", "-m") and len(first) > 2:
        first, args = first[:2], [first[:2], first[2:], *args[1:]]
    if has_own_directory:
        directory = os.path.dirname(os.path.realpath(first))
        sys.path.insert(0, "" if first.startswith("-") else directory)

    main = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv = [first, *args[2:]] if first in ("-c", "-m") else args or [""]
    if first == "-c":
        exec(args[1], vars(main))  # noqa: S102
    elif first == "-m":
        runpy.run_module(args[1], run_name="__main__", alter_sys=True)
    elif first != "-" and pkgutil.get_importer(first) is None and first[-4:] != ".pyc":
        # runpy would take `__main__` away again before threads and exit handlers end.
        main.__file__ = os.path.abspath(first)
        with open(first, "rb") as script:
            code = compile(script.read(), main.__file__, "exec")
        exec(code, vars(main))  # noqa: S102
    elif first != "-":
        runpy.run_path(first, run_name="__main__")
    elif sys.stdin.isatty():
        runpy.run_module("code", run_name="__main__")
    else:
        exec(sys.stdin.read(), vars(main))  # noqa: S102


def start() -> None:
    args = sys.argv[1:]
    restart_with_options(args)
    lib = os.path.dirname(os.path.realpath(__file__))
    # Python puts a script's directory first on the path, except under -I or -P.
    has_own_directory = (
        bool(LEADING_PATHS) and os.path.realpath(LEADING_PATHS[0]) == lib
    )
    pythonpath = LEADING_PATHS[1:] if has_own_directory else LEADING_PATHS
    enter(os.path.dirname(lib), pythonpath)
    run(args, has_own_directory)


start()
