"""Run by check_loading.py with an environment's own Python: the code to run, and then the libraries to open."""

from __future__ import annotations

import ctypes
import sys
import sysconfig
from pathlib import Path


def open_library(stem: str) -> None:
    """Opens it by its bare name, as a package would, and checks that the loader gave the environment's copy."""
    site = Path(sysconfig.get_path("platlib"))
    copies = sorted(site.glob(f"*/**/{stem}.so.*"), key=lambda path: len(path.name))
    if not copies:
        sys.exit(f"the environment has no {stem}")
    failures = []
    for copy in copies:
        try:
            ctypes.CDLL(copy.name)
        except OSError as error:
            failures.append(str(error))
            continue
        if str(copy.resolve()) in Path("/proc/self/maps").read_text():
            return
        failures.append(f"{copy.name} came from outside the environment")
    sys.exit(failures[0])


def main() -> None:
    code, *libraries = sys.argv[1:]
    exec(code, {})
    for stem in libraries:
        open_library(stem)


if __name__ == "__main__":
    main()
