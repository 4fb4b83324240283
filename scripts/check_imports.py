#!/usr/bin/env python3
"""Fails if files of src/ import each other, directly or through others.

A name that a mod.rs re-exports counts as an import of the file that defines it. So that methods hide no import, a
type's own `impl` blocks must stand in that file too. Unit tests are left out.
"""

from __future__ import annotations

import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

USE = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"\b\w+(?:::\w+)+")
INHERENT_IMPL = re.compile(r"^impl(?:<[^>]*>)? ([\w:]+)(?:<.*>)? \{", re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'//.*|\br(#*)"(?s:.*?)"\1|\'\\?"\'|"(?:[^"\\]|\\(?s:.))*"')


def flatten(tree: str) -> Iterator[str]:
    """`a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`."""
    prefix, brace, rest = tree.strip().partition("{")
    if not brace:
        if prefix:
            yield prefix
        return
    depth = 0
    branch = ""
    for character in rest[:-1] + ",":
        if character == "," and depth == 0:
            yield from (prefix + leaf for leaf in flatten(branch))
            branch = ""
        else:
            depth += {"{": 1, "}": -1}.get(character, 0)
            branch += character


class Module:
    def __init__(self, file: Path, root: Path) -> None:
        self.file = file
        parts = file.relative_to(root).with_suffix("").parts
        self.path = parts[:-1] if parts[-1] in ("mod", "lib") else parts
        code = COMMENT_OR_STRING.sub("", file.read_text())
        code = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", code)[0]
        self.children = set(re.findall(r"\bmod (\w+);", code))
        self.body = USE.sub("", code)
        self.names: dict[str, tuple[str, ...]] = {}
        self.imports: list[tuple[str, ...]] = []
        for public, tree in USE.findall(code):
            for leaf in flatten(tree):
                written, _, alias = leaf.partition(" as ")
                path = self.absolute(written.replace("::self", ""))
                if path:
                    self.names[alias or path[-1]] = path
                    if not public:
                        self.imports.append(path)
        self.imports += filter(None, map(self.absolute, INLINE_PATH.findall(self.body)))

    def absolute(self, written: str) -> tuple[str, ...]:
        """A path from the crate's root. It is empty for another crate's."""
        first, *rest = written.split("::")
        if first == "crate":
            return tuple(rest)
        if first == "super":
            depth = written.count("super::") or 1
            return (*self.path[:-depth], *rest[depth - 1 :])
        if first in self.children:
            return (*self.path, first, *rest)
        if first in self.names:
            return (*self.names[first], *rest)
        return ()


def definer(path: tuple[str, ...], modules: dict[tuple[str, ...], Module]) -> Module:
    length = max(length for length in range(len(path) + 1) if path[:length] in modules)
    module = modules[path[:length]]
    if length < len(path) and module.names.get(path[length], path) != path:
        return definer(module.names[path[length]], modules)
    return module


def shortest_cycle(start: Path, graph: dict[Path, set[Path]]) -> list[Path]:
    chains = deque([[start]])
    seen: set[Path] = set()
    while chains:
        chain = chains.popleft()
        if start in graph[chain[-1]]:
            return chain
        for following in sorted(graph[chain[-1]] - seen):
            seen.add(following)
            chains.append([*chain, following])
    return []


def faults(root: Path) -> Iterator[str]:
    files = [file for file in sorted(root.rglob("*.rs")) if not {"tests", "tests.rs", "main.rs"} & set(file.parts)]
    modules = {module.path: module for module in (Module(file, root) for file in files)}
    graph = {}
    for module in modules.values():
        items = [path for path in module.imports if path not in modules]
        graph[module.file] = {definer(path, modules).file for path in items} - {module.file}
        for name in INHERENT_IMPL.findall(module.body):
            if module.absolute(name):
                yield f"{module.file} adds methods to {name}, which another file defines"
    cycles = {frozenset(cycle): cycle for cycle in (shortest_cycle(file, graph) for file in graph) if cycle}
    for cycle in cycles.values():
        yield "a cycle of imports: " + " -> ".join(map(str, [*cycle, cycle[0]]))


def main() -> None:
    found = list(faults(Path(sys.argv[1] if len(sys.argv) > 1 else "src")))
    if found:
        sys.exit("\n".join(found))
    print("No files import each other.")


if __name__ == "__main__":
    main()
