"""The hashes by which 0.1.0 names things, where they depend on a path or on the Python's version.

Each is spelled out here, and `add_keys` fails unless they account for every such hash that the binary wrote.
"""

from __future__ import annotations

import json
import zlib
from pathlib import Path
from typing import Any, Dict, Iterator

import tomllib
from snapshot import Snapshot, sha256

Table = Dict[str, Any]
MINOR = "{{minor}}"
EXTENSION_ENV = r'{"MAX_JOBS": "2", "MODE": "a \"quoted\" word"}'


def fingerprint(folder: Path) -> str:
    tables = tomllib.loads((folder / "pyproject.toml").read_text())
    tables.pop("tool", None)
    normalised = "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )
    others = [folder / name for name in ["setup.py", "setup.cfg", "requirements.txt"]]
    return sha256("\0".join([normalised, *(path.read_text() if path.exists() else "" for path in others)]))


def source_id(snapshot: Snapshot, project: Path, package: Table) -> str:
    if "commit" in package:
        return sha256(f'{package["commit"]} Some("py")')
    if "sha256" in package:
        return sha256(f"{package['sha256']} None")
    editable = package["source"].startswith("-e ")
    folder = project / package["source"].split()[-1]
    files = sorted(path for path in folder.iterdir() if path.suffix == ".c" or (path.suffix == ".py" and not editable))
    stamps = "\n".join(f"{path} {path.stat().st_size} {zlib.crc32(path.read_bytes()):x}" for path in files)
    state = snapshot.add_key(f"files of {package['name']}", f"{fingerprint(folder)} {stamps}")
    return snapshot.add_key(f"source of {package['name']}", f"{folder} {str(editable).lower()} {state} None")


def framework_of(target: Table) -> str:
    torch = next((package for package in target["packages"] if package["name"] == "torch"), None)
    if torch is None:
        return "None"
    index = "Default"
    if torch["index"] != "default":
        folder = torch["index"].split("/")[-1]
        variant = "Cpu" if folder == "cpu" else f"Cuda(Toolkit {{ major: {folder[2:-1]}, minor: Some({folder[-1]}) }})"
        index = f"Pytorch {{ nightly: {str('nightly' in torch['index']).lower()}, variant: Some({variant}) }}"
    return f'Some(("{torch["version"]}", {index}))'


def architectures_of(target: Table) -> str:
    capabilities = sorted(tuple(map(int, gpu["capability"].split("."))) for gpu in target.get("gpus", []))
    return "{" + ", ".join(f"Capability {{ major: {major}, minor: {minor} }}" for major, minor in capabilities) + "}"


def source_keys(snapshot: Snapshot, project: Path, target: Table, package: Table) -> Iterator[tuple[str, str]]:
    """The texts whose hashes name a source package's metadata and builds, with and without the target's framework."""
    start = f"{source_id(snapshot, project, package)} 3.{MINOR}"
    is_extension = package["name"] == "extension"
    env = EXTENSION_ENV if is_extension else "{}"
    recipe = f"checker>=1,numpy {env} Some(false)" if is_extension else " {} None"
    for framework, architectures in [("None", "{}"), (framework_of(target), architectures_of(target))]:
        yield f"metadata of {package['name']}", f"{start} {env} {framework}"
        yield f"build of {package['name']}", f"{start} linux-x86_64 {framework} {architectures} {recipe}"


def locked_key(target: Table, parts: list[str]) -> str:
    lines = []
    for package in target["packages"]:
        if "only" not in package or set(package["only"]) & set(parts):
            digest = f"Some(Sha256({list(bytes.fromhex(package['sha256']))}))" if "sha256" in package else "None"
            commit = f'Some("{package["commit"]}")' if "commit" in package else "None"
            lines.append(f"{package['name']} {package['version']} {digest} {commit}")
    return f"{MINOR} " + "\n".join(lines)


def add_keys(snapshot: Snapshot, cache: Path, states: dict[Path, Path], minor: str) -> None:
    """`states` has each project's folder, with the `state.json` of its environment."""
    unexplained = {path.name[:64] for path in cache.glob("builds-v1/*")}
    metadata = {path.stem for path in cache.glob("metadata-v1/*.source")}
    for project, state_file in states.items():
        state = json.loads(state_file.read_text())
        wheels = {path.name for path in cache.glob("wheels-v1/*")}
        unexplained |= {state["locked"]} | {package["id"] for package in state["packages"]} - wheels
        itself = [{"name": "package", "source": "-e ."}] if project.name == "package" else []
        for target in tomllib.loads((project / "gpuenv.lock").read_text())["targets"]:
            texts = [("locked packages", locked_key(target, state["parts"]))]
            for package in target["packages"] + itself:
                if not package.get("file", "").endswith(".whl"):
                    texts += source_keys(snapshot, project, target, package)
            for name, text in texts:
                if target["python"] == "3.7":
                    text = text.replace(MINOR, "7")
                here = text.replace(MINOR, minor)
                if sha256(here) in unexplained | metadata:
                    digest = snapshot.add_key(name, here, text)
                    unexplained.discard(digest)
                    metadata.discard(digest)
    unexplained = (unexplained | metadata) - set(snapshot.replacements)
    assert not unexplained, unexplained
