"""Folders as JSON lines, which a test can restore at any path and for any Python. The fixtures' README has the form."""

from __future__ import annotations

import base64
import hashlib
import json
import os
from pathlib import Path


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Snapshot:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.entries: list[dict[str, object]] = []
        # Each text that belongs to this machine, with what is written in its place. Earlier ones are replaced first.
        self.replacements = {str(root): "{{root}}"}

    def portable(self, text: str) -> str:
        for old, new in self.replacements.items():
            text = text.replace(old, new)
        return text

    def add_key(self, name: str, text: str, portable: str | None = None, digits: int = 64) -> str:
        """Has a test compute the hash of `text` afresh, wherever it appears. Returns the hash on this machine."""
        digest = sha256(text)[:digits]
        if digest not in self.replacements:
            name = f"{name} {len(self.entries)}"
            self.entries.append({"key": name, "sha256": self.portable(portable or text), "digits": digits})
            self.replacements[digest] = "{{" + name + "}}"
        return digest

    def add(self, path: Path) -> None:
        entry: dict[str, object] = {"path": self.portable(str(path.relative_to(self.root)))}
        if path.is_symlink():
            entry["link"] = self.portable(os.readlink(path))
        elif path.is_dir():
            children = sorted(path.iterdir())
            for child in children:
                self.add(child)
            if children:
                return
        else:
            content = path.read_bytes()
            if b"\0" in content or not content.isascii():
                entry["base64"] = base64.b64encode(content).decode()
            else:
                entry["text"] = self.portable(content.decode())
            if os.access(path, os.X_OK):
                entry["executable"] = True
        self.entries.append(entry)

    def save(self, path: Path) -> None:
        path.write_text("".join(json.dumps(entry) + "\n" for entry in self.entries))
