"""Calls one PEP 517 or PEP 660 hook of a build backend. It must run on Python 3.6.

The one argument is a JSON request. The hook's result is written, as JSON, to the file that the request names.
"""

import functools
import importlib
import json
import os
import signal
import sys
import time


def end_group_with_parent() -> None:
    """If gpuenv is killed, the kernel sends SIGTERM to this process alone, which must end its compilers."""
    parent = os.getppid()

    def end(number: int, _frame: object) -> None:
        if os.getpgrp() == os.getpid() and os.getppid() != parent:
            signal.signal(number, signal.SIG_IGN)
            os.killpg(os.getpid(), number)
            time.sleep(1)
            os.killpg(os.getpid(), signal.SIGKILL)
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    signal.signal(signal.SIGTERM, end)


def main() -> None:
    end_group_with_parent()
    request = json.loads(sys.argv.pop())
    sys.path[:0] = [os.path.abspath(folder) for folder in request["path"]]
    module, _, attributes = request["backend"].partition(":")
    backend = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    hook = getattr(backend, request["hook"], None)
    # A backend may lack any hook but `build_wheel`.
    result = None if hook is None else hook(*request["arguments"])
    with open(request["answer"], "w", encoding="utf-8") as answer:
        json.dump(result, answer)


main()
