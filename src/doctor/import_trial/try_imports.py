"""Tries each argument, `module` or `module:name`, as an import statement, and prints one line of JSON for its outcome.

All are of one top-level module. It must run on Python 3.6.
"""

import sys

# With -c, the working folder comes first on the path, and nothing is to be imported from there.
sys.path[:] = [entry for entry in sys.path if entry]

import json  # noqa: E402
import os  # noqa: E402
import traceback  # noqa: E402
from typing import Dict, Optional  # noqa: E402


def attempt(statement: str) -> Optional[Dict[str, Optional[str]]]:
    module, _, name = statement.partition(":")
    try:
        exec(f"from {module} import {name}" if name else f"import {module}", {})
    except BaseException as error:
        return {
            "summary": f"{type(error).__name__}: {error}",
            "traceback": traceback.format_exc(),
            "missing": error.name if isinstance(error, ModuleNotFoundError) else None,
        }
    return None


statements = sys.argv[1:]
# A package may parse the arguments, or print, when it is imported.
del sys.argv[1:]
outcomes = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
outcome = "null"
for argument in statements:
    # A package that has failed half way would fail in some other way the second time.
    if outcome == "null" or argument.replace(":", ".").partition(".")[0] in sys.modules:
        # A file name that is not UTF-8 has no form in JSON.
        readable = json.dumps(attempt(argument), ensure_ascii=False).encode(errors="replace").decode()
        outcome = json.dumps(json.loads(readable))
    print(outcome, file=outcomes, flush=True)
# A thread that an import has started would keep Python from ending.
os._exit(0)
