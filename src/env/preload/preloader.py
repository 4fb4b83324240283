# gpuenv's hook, which loads CUDA libraries just before the package that needs them.
# The .pth file holds this text, and Python compiles it at every start, so all else is in steps.py.

import os
import sys


class GpuenvPreloader:
    def __init__(self, modules: str) -> None:
        self.pending = set(modules.split())

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # A submodule counts too, in case its package was loaded from a spec that was only looked up.
        while name and name not in self.pending:
            name = name.rpartition(".")[0]
        caller = name and sys._getframe(1).f_back
        # Libraries ask `importlib.util.find_spec` about frameworks that they will never import.
        if caller and caller.f_globals.get("__name__") != "importlib.util":
            self.pending.discard(name)
            __import__(__name__ + ".steps").steps.prepare(name)


def install(modules: str) -> None:
    if os.environ.get("GPUENV_NO_PRELOAD", "0") in ("", "0"):
        sys.meta_path.insert(0, GpuenvPreloader(modules))
