"""Loads this environment's CUDA libraries just before the package that needs them is imported.

gpuenv writes this package, and the .pth file that starts it. Once a library is loaded, glibc answers every request for
its soname with that copy. plan.txt has one step on each line. GPUENV_NO_PRELOAD=1 turns it off.
"""

import os
import sys


class Preloader:
    """An entry of `sys.meta_path` that finds no module, and only sees each import coming."""

    def __init__(self, modules: "list[str]") -> None:
        self.pending = set(modules)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # A module's own import passes unseen if its spec was only looked up, so a submodule's counts too.
        while name and name not in self.pending:
            name = name.rpartition(".")[0]
        if name and not is_only_looked_up():
            self.pending.discard(name)
            prepare(name)

    def invalidate_caches(self) -> None:
        pass


def is_only_looked_up() -> bool:
    """Libraries ask `importlib.util.find_spec` about frameworks that they will never import."""
    frame = sys._getframe(2).f_back
    return frame is not None and frame.f_globals.get("__name__") == "importlib.util"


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
    from contextlib import suppress

    with suppress(ImportError):
        import ctypes

        for library in libraries:
            with suppress(OSError):
                ctypes.CDLL(library)


def install(modules: str) -> None:
    # Python reads a venv's .pth files twice.
    is_installed = any(isinstance(finder, Preloader) for finder in sys.meta_path)
    if not is_installed and os.environ.get("GPUENV_NO_PRELOAD", "0") in ("", "0"):
        sys.meta_path.insert(0, Preloader(modules.split()))
