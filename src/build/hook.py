"""Calls one PEP 517 or PEP 660 hook of a build backend. It must run on Python 3.6.

The one argument is a JSON request. The hook's result is written, as JSON, to the file that the request names.
"""

import contextlib
import functools
import importlib
import json
import os
import signal
import sys
import time


def descendants() -> "list[int]":
    """gpuenv has this process adopt orphans, so they are among them."""
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as stat:
            state, parent = stat.read().rpartition(b") ")[2].split()[:2]
            if state != b"Z":
                parents[int(name)] = int(parent)
    family = [os.getpid()]
    for member in family:
        family.extend(pid for pid, parent in parents.items() if parent == member)
    return family[1:]


def signal_descendants(number: int) -> None:
    for pid in descendants():
        with contextlib.suppress(OSError):
            os.kill(pid, number)


def end_descendants_on_sigterm() -> None:
    """If gpuenv is killed, the kernel sends SIGTERM to this process alone, which must end its compilers.

    It looks like any other SIGTERM: it comes as one of gpuenv's threads ends, while gpuenv is still the parent.
    """
    backend = os.getpid()

    def end(number: int, _frame: object) -> None:
        # A forked worker inherits this handler.
        if os.getpid() == backend:
            signal.signal(number, signal.SIG_IGN)
            signal_descendants(number)
            deadline = time.monotonic() + 1
            while descendants() and time.monotonic() < deadline:
                time.sleep(0.05)
            signal_descendants(signal.SIGKILL)
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    signal.signal(signal.SIGTERM, end)


def main() -> None:
    end_descendants_on_sigterm()
    request = json.loads(sys.argv.pop())
    sys.path[:0] = [os.path.abspath(folder) for folder in request["path"]]
    module, _, attributes = request["backend"].partition(":")
    backend = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    hook = getattr(backend, request["hook"], None)
    # A backend may lack any hook but `build_wheel`.
    settings = [request["settings"]] if request["settings"] else []
    result = None if hook is None else hook(*request["arguments"], *settings)
    with open(request["answer"], "w", encoding="utf-8") as answer:
        json.dump(result, answer)


main()
