"""Carries out the lines of plan.txt for a module that is about to be imported.

Once a library is loaded, glibc answers every request for its soname with that copy.
"""

import os
from contextlib import suppress


def prepare(module: str) -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    site = os.path.dirname(folder)
    try:
        with open(os.path.join(folder, "plan.txt"), encoding="utf-8") as plan:
            steps = [line.rstrip("\n").split("\t") for line in plan]
    except OSError:
        return
    for _package, modules, action, *arguments in steps:
        if module not in modules.split():
            continue
        if action == "set":
            os.environ.setdefault(arguments[0], arguments[1].replace("{site}", site))
        elif action == "load" or any(map(is_shadowed, arguments)):
            load([os.path.join(site, path) for path in arguments])


def is_shadowed(library: str) -> bool:
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return any(os.path.exists(os.path.join(folder, os.path.basename(library))) for folder in folders)


def load(libraries: "list[str]") -> None:
    """A library that fails is left to the package, which may do without it and else has its own error."""
    with suppress(ImportError):
        import ctypes

        for library in libraries:
            with suppress(OSError):
                ctypes.CDLL(library)
