"""Prints one line of JSON for each Python file among the arguments: what it imports from outside the standard library.

It is run with -I -S, and only parses the files. It must run on Python 3.6.
"""

import ast
import importlib.util
import json
import re
import sys
from typing import Dict, Iterator, List

Import = Dict[str, object]

CATCH_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
IMPORT_LINE = re.compile(r"\s*(?:from\s+(\w[\w.]*)\s+import\b|import\s+(\w[\w., ]*?)\s*(?:[#;].*)?$)")


def is_third_party(module: str) -> bool:
    root = module.partition(".")[0]
    if root == "__main__" or root in getattr(sys, "stdlib_module_names", ()):
        return False
    # Under -I -S, only the standard library can be found.
    return importlib.util.find_spec(root) is None


def mentions(node: ast.AST) -> List[str]:
    return [getattr(part, "id", None) or getattr(part, "attr", "") for part in ast.walk(node)]


def unguarded_children(node: ast.AST) -> List[ast.AST]:
    """Leaves out code that is ready for an import to fail, or that only a type checker reads."""
    if isinstance(node, ast.Try) and any(
        handler.type is None or CATCH_IMPORT_ERRORS.intersection(mentions(handler.type)) for handler in node.handlers
    ):
        return [*node.handlers, *node.orelse, *node.finalbody]
    if isinstance(node, ast.If) and "TYPE_CHECKING" in mentions(node.test):
        return [*node.orelse]
    if isinstance(node, ast.With) and any("suppress" in mentions(item) for item in node.items):
        return []
    return [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]


def imports_in(node: ast.AST, always: bool) -> Iterator[Import]:
    for child in unguarded_children(node):
        if isinstance(child, ast.Import):
            for alias in child.names:
                yield {"module": alias.name, "name": None, "line": child.lineno, "always": always}
        elif isinstance(child, ast.ImportFrom):
            for alias in child.names if child.level == 0 else []:
                name = None if alias.name == "*" else alias.name
                yield {"module": child.module, "name": name, "line": child.lineno, "always": always}
        else:
            yield from imports_in(child, always=False)


def imports_by_line(source: bytes) -> Iterator[Import]:
    """For a file that this Python cannot parse."""
    for number, line in enumerate(source.decode("utf-8-sig", "replace").splitlines(), start=1):
        found = IMPORT_LINE.match(line)
        for words in (found.group(1) or found.group(2)).split(",") if found else []:
            if re.fullmatch(r"[A-Za-z_][\w.]*( +as +\w+)?", words.strip()):
                yield {"module": words.split()[0], "name": None, "line": number, "always": False}


def describe(path: str) -> Dict[str, object]:
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError:
        return {"parsed": False, "imports": []}
    try:
        imports, parsed = list(imports_in(ast.parse(source), always=True)), True
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        imports, parsed = list(imports_by_line(source)), False
    return {"parsed": parsed, "imports": [found for found in imports if is_third_party(str(found["module"]))]}


for argument in sys.argv[1:]:
    print(json.dumps(describe(argument)), flush=True)
