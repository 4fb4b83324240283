# gpuenv's hook, which loads CUDA libraries just before the package that needs them. GPUENV_NO_PRELOAD=1 turns it off.
# Python compiles this at every start where it cannot write bytecode, so all else is in steps.py.

import os
import sys

pending: "set[str]" = set()


class Preloader:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # A submodule counts too, in case its package was loaded from a spec that was only looked up.
        while name and name not in pending:
            name = name.rpartition(".")[0]
        caller = name and sys._getframe(1).f_back
        # Libraries ask `importlib.util.find_spec` about frameworks that they will never import.
        if caller and caller.f_globals.get("__name__") != "importlib.util":
            pending.discard(name)
            __import__(__name__ + ".steps").steps.prepare(name)


def install(modules: str) -> None:
    # Python reads a venv's .pth files twice.
    if not pending and os.environ.get("GPUENV_NO_PRELOAD", "0") in ("", "0"):
        pending.update(modules.split())
        sys.meta_path.insert(0, Preloader())
