"""Calls one PEP 517 or PEP 660 hook of a build backend. It must run on Python 3.6.

The one argument is a JSON request. The hook's result is written, as JSON, to the file that the request names.
"""

import functools
import importlib
import json
import os
import sys


def main() -> None:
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
