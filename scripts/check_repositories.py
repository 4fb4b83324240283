#!/usr/bin/env python3
"""Runs `gpuenv init` and `gpuenv resolve` on a copy of each clone in a folder, and installs those that are named.

It prints a Markdown table, and each outcome on standard error. It needs Python 3.11, git, gpuenv on PATH and the
default index, but no GPU. The copies lose the requirements that name other hosts or the repository's own folders, so
none of a repository's code is run. Source packages of the index are built: to keep them off other hosts, point
`http_proxy` and `https_proxy` at a closed port, with the registries in `no_proxy`. It prunes gpuenv's cache when the
disk runs short, so give it one of its own in GPUENV_CACHE_DIR.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import tomllib

TIMEOUT_SECONDS = 900
MIN_FREE_BYTES = 12 * 2**30
VARIABLES = {
    "GPUENV_PYTORCH_URL": "off",
    "UV_PYTHON_DOWNLOADS": "never",
    "HF_HUB_OFFLINE": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
}
FRAMEWORKS = ["torch", "tensorflow", "tensorflow_gpu", "jaxlib"]
LIST_NAME = re.compile(r"require.*\.(txt|in)|.*\.ya?ml|setup\.(py|cfg)|pyproject\.toml|Pipfile", re.IGNORECASE)
OTHER_HOST = re.compile(r"""^[^#]*\b(git\+\w+://|@ *https?://)|^[\s"'-]*(-(-[a-z-]+|[fie])[ =]*)?https?://""")
OWN_FOLDER = re.compile(r"""^[\s"'-]*(-e +)?([\w.-]+ *@ *)?(\.[\w./\[\],-]*|\w[\w-]*/[\w./-]*)["',\s]*$""")
MISSING_MODULE = re.compile(r"there is no module `([\w.]+)`")


@dataclass
class Result:
    name: str
    hosts: int = 0
    folders: int = 0
    source: str = ""
    as_of: str = ""
    locked: str = ""
    reason: str = ""
    seconds: float = 0.0
    uv: str = ""
    installed: str = ""
    unprovided: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Copy:
    folder: Path

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        variables = {**os.environ, **VARIABLES}
        # Several of an environment's imports load the same modules, whose bytecode is then compiled once.
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        variables["PYTHONPYCACHEPREFIX"] = str(self.folder.parent / "bytecode")
        limited = ["timeout", str(TIMEOUT_SECONDS), *command]
        ran = subprocess.run(limited, cwd=self.folder, env=variables, capture_output=True, text=True, check=False)
        with (self.folder.parent / f"{self.folder.name}.log").open("a") as log:
            log.write(f"$ {' '.join(command)}\n{ran.stderr}{ran.stdout}")
        return ran


def without_uv_sources(text: str) -> tuple[str, int]:
    """Drops uv's indexes and sources from a pyproject.toml, with the requirements that only a source provides."""
    sources = tomllib.loads(text).get("tool", {}).get("uv", {}).get("sources", {})
    table = r"(?ms)^\[+tool\.(uv\.(index|sources|workspace)|poetry\.source)\b.*?(?=^\[|\Z)"
    hosts = sum(found.group().count("://") for found in re.finditer(table, text))
    text = re.sub(table, "", text)
    for name, source in sources.items():
        if isinstance(source, dict) and "index" not in source:
            text = re.sub(rf"""(?m)^\s*["']{re.escape(name)}["'],?\n""", "", text)
    return text, hosts


def drop_lines(path: Path, result: Result) -> None:
    text = original = path.read_text(errors="surrogateescape")
    if path.suffix in (".yml", ".yaml") and not re.search(r"(?m)^dependencies", text):
        return
    if path.name == "pyproject.toml":
        text, hosts = without_uv_sources(text)
        result.hosts += hosts
    # Elsewhere, a lone path may be the name of a README.
    holds_paths = path.suffix in (".txt", ".in", ".yml", ".yaml") or path.name == "gpuenv.toml"
    kept = []
    for line in text.splitlines(keepends=True):
        if OTHER_HOST.search(line):
            result.hosts += 1
        elif holds_paths and OWN_FOLDER.search(line.partition(" #")[0]):
            result.folders += 1
        else:
            kept.append(line)
    if "".join(kept) != original:
        path.write_text("".join(kept), errors="surrogateescape")


def make_copy(clone: Path, work: Path, result: Result) -> Copy:
    folder = work / clone.name
    shutil.rmtree(folder, ignore_errors=True)
    (work / f"{clone.name}.log").unlink(missing_ok=True)
    shutil.copytree(clone, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    if (clone / ".git").exists():
        (folder / ".git").symlink_to(clone.resolve() / ".git")
    for pattern in ["*", "*/*", "*/*/*"]:
        for path in folder.glob(pattern):
            if LIST_NAME.fullmatch(path.name) and path.is_file() and not path.is_symlink():
                drop_lines(path, result)
    return Copy(folder)


def headline(ran: subprocess.CompletedProcess[str]) -> str:
    errors = [line for line in ran.stderr.splitlines() if line.startswith("error")]
    return errors[-1].removeprefix("error: ") if errors else f"exit status {ran.returncode}"


def lock(copy: Copy, flags: list[str], result: Result) -> None:
    ran = copy.run("gpuenv", "init")
    if ran.returncode == 0:
        result.source = "".join(re.findall(r"Took the dependencies from (.*)", ran.stderr))
        result.as_of = "".join(re.findall(r'Set as-of = "(.*?)"', ran.stderr))
        if (copy.folder / "gpuenv.toml").exists():
            drop_lines(copy.folder / "gpuenv.toml", result)
        start = time.monotonic()
        ran = copy.run("gpuenv", "resolve", *flags)
        result.seconds = time.monotonic() - start
    if ran.returncode != 0:
        result.reason = headline(ran)
        return
    entry = tomllib.loads((copy.folder / "gpuenv.lock").read_text())["targets"][0]
    versions = {package["name"].replace("-", "_"): package["version"] for package in entry.get("packages", [])}
    frameworks = [f"{name} {versions[name]}" for name in FRAMEWORKS if name in versions]
    result.locked = ", ".join([f"Python {entry['python']}", *frameworks])


def lock_with_uv(copy: Copy, result: Result) -> None:
    if not result.source or result.source.endswith((".yml", ".yaml", "Pipfile", "setup.py", "setup.cfg")):
        result.uv = "not read"
        return
    ran = copy.run("uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate", result.source)
    if ran.returncode != 0:
        result.uv = "fails"
    else:
        result.uv = "".join(re.findall(r"(?m)^torch==(.*)", ran.stdout)) or ("locks" if ran.stdout.strip() else "empty")


def install(copy: Copy, machine: list[str], result: Result) -> None:
    ran = copy.run("gpuenv", "install", "--locked", "--no-project", *machine)
    if ran.returncode != 0:
        result.installed = "does not install"
        result.reason = headline(ran)
        return
    report = json.loads(copy.run("gpuenv", "doctor", "--imports", "--json", *machine).stdout)
    sites = list(copy.folder.glob(".venv/lib/python*/site-packages"))
    failures = []
    for finding in report["findings"]:
        if finding["severity"] != "error":
            continue
        missing = MISSING_MODULE.search(finding["message"])
        imported = re.findall(r"`(?:from|import) (\w+)", finding["message"])
        # The repository's code asks for a module that no package in the environment has.
        root = missing[1].partition(".")[0] if missing else ""
        is_from_code = set(imported) == {root} and "(of " not in finding["message"]
        # A folder without `__init__.py`, such as `google`, is shared by many packages.
        if missing and is_from_code and not any((site / root / "__init__.py").exists() for site in sites):
            result.unprovided.append(missing[1])
        else:
            failures.append(finding["message"])
    result.installed = "fails" if failures else "passes"
    result.reason = "; ".join(failures)


def make_room(copy: Copy) -> None:
    for folder in [copy.folder / ".gpuenv", copy.folder.parent / "bytecode"]:
        shutil.rmtree(folder, ignore_errors=True)
    if shutil.disk_usage(copy.folder).free < MIN_FREE_BYTES:
        copy.run("gpuenv", "cache", "prune", "--all")


def downloaded_frameworks() -> list[str]:
    cache = subprocess.run(["gpuenv", "cache", "dir"], capture_output=True, text=True, check=True).stdout.strip()
    found = [path for name in FRAMEWORKS for path in Path(cache).glob(f"*/*/*/{name}-*.dist-info")]
    return sorted(path.stem for path in found)


def print_table(results: list[Result]) -> None:
    print("| Repository | as-of | Locked | Seconds | Imports | uv |\n|---|---|---|---|---|---|")
    for result in results:
        cells = [result.name, result.as_of, result.locked or "*refused*", f"{result.seconds:.1f}", result.installed]
        print(f"| {' | '.join([*cells, result.uv])} |")
    installed = [result for result in results if result.installed in ("passes", "fails")]
    print(f"\n{sum(bool(result.locked) for result in results)} of {len(results)} lock.")
    print(f"The median resolve takes {statistics.median(result.seconds for result in results):.1f} s.")
    print(f"{len(installed)} are installed, and {sum(result.installed == 'passes' for result in installed)} pass.")
    print(f"Lines dropped: {sum(result.hosts for result in results)} that name other hosts, ", end="")
    print(f"and {sum(result.folders for result in results)} that name the repository's own folders.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder that holds one clone in each of its folders")
    parser.add_argument("--gpu", default="V100")
    parser.add_argument("--driver", default="535")
    parser.add_argument("--relax", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these clones, in place of all")
    parser.add_argument("--install", nargs="*", metavar="NAME", help="install these, or all, and try their imports")
    parser.add_argument("--uv", action="store_true", help="also run `uv pip compile` on the file that init took")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the copies and their logs here")
    arguments = parser.parse_args()
    machine = ["--gpu", arguments.gpu, "--driver", arguments.driver]
    clones = sorted(path for path in arguments.clones.iterdir() if path.is_dir())
    results = [Result(clone.name) for clone in clones if clone.name in (arguments.only or [clone.name])]
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.keep or Path(temporary)).resolve()
        work.mkdir(exist_ok=True)
        cached = set(downloaded_frameworks())
        for result in results:
            copy = make_copy(arguments.clones / result.name, work, result)
            lock(copy, [*machine, *["--relax"] * arguments.relax], result)
            print(f"{result.name}: {result.seconds:.1f} s, {result.locked or result.reason}", file=sys.stderr)
        downloaded = sorted(set(downloaded_frameworks()) - cached)
        # Those with the same framework follow one another, and share its download.
        for result in sorted(results, key=lambda result: result.locked.partition(", ")[::-1]):
            copy = Copy(work / result.name)
            if arguments.uv:
                lock_with_uv(copy, result)
            if result.locked and arguments.install is not None and result.name in (arguments.install or [result.name]):
                install(copy, machine, result)
                print(f"{result.name}: {result.installed} {result.unprovided} {result.reason}", file=sys.stderr)
                make_room(copy)
    print_table(results)
    print(f"Frameworks that a resolve downloaded: {', '.join(downloaded) or 'none'}.")
    return 1 if downloaded or any(result.installed == "fails" for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
