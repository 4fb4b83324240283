#!/usr/bin/env python3
"""Measures how gpuenv's CPU time and memory grow with its input, beside uv's. docs/performance.md has the figures.

Each case runs at its size and at a smaller one, from an empty cache, against an index on loopback. It needs uv and
Python 3.11 on PATH, and a release build.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import multiprocessing
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from compare import TOOLS, Cost, Step, compare, measured

PYTHON = 'python = "3.11"\n'
PROJECT = '[project]\nname = "bench"\nversion = "1"\nrequires-python = "==3.11.*"\n'
UV_COMPILE = "pip compile requirements.in -c constraints.txt -o requirements.txt --python-version 3.11 --quiet"
GPUS = ["A100", "H100", "T4"]
# How many of a package's newest releases conflict with the pin.
CONFLICTING = 8


@dataclass
class Shape:
    """A project, and the index that it is resolved against."""

    dependencies: list[str]
    # For each package, the requirements of its releases 1, 2, and so on.
    packages: dict[str, list[list[str]]]
    constraints: list[str] = field(default_factory=list)
    is_solvable: bool = True
    targets: int = 1
    # Whether to time a second resolve, which starts from a lock that lacks the last dependency.
    has_lock: bool = False


def fan(size: int, base: str = "base") -> Shape:
    """`base==1` beside packages whose newest releases need `base>=2`."""
    names = [f"p{number}" for number in range(size)]
    packages = {name: [[], *[[f"{base}>=2"]] * CONFLICTING] for name in names}
    return Shape([f"{base}==1", *names], {**packages, base: [[], []]})


def fan_with_pin_last(size: int) -> Shape:
    shape = fan(size, "zbase")
    shape.dependencies.append(shape.dependencies.pop(0))
    return shape


def fan_with_pin_in_dependency(size: int) -> Shape:
    shape = fan(size)
    shape.dependencies = [*shape.dependencies[1:], "zpin"]
    shape.packages["zpin"] = [["base==1"]] * 10
    return shape


def fan_with_constraint(size: int) -> Shape:
    shape = fan(size)
    shape.constraints = [shape.dependencies.pop(0)]
    return shape


def fan_through_helpers(size: int) -> Shape:
    """Each package needs the same release of a helper, and it is the helper that needs `base>=2`."""
    shape = fan(size)
    for name in shape.dependencies[1:]:
        shape.packages[f"{name}h"] = shape.packages[name]
        shape.packages[name] = [[f"{name}h=={release}"] for release in range(1, CONFLICTING + 2)]
    return shape


def unsolvable_fan(size: int) -> Shape:
    shape = fan(size)
    shape.packages[shape.dependencies[-1]][0] = ["base>=2"]
    shape.is_solvable = False
    return shape


def fan_for_three_targets(size: int) -> Shape:
    shape = fan(size)
    shape.targets = 3
    return shape


def fan_with_lock(size: int) -> Shape:
    shape = fan(size)
    shape.has_lock = True
    return shape


def pairs(size: int) -> Shape:
    """In each pair, the second package gets its newest release only if it is decided before the first."""
    packages: dict[str, list[list[str]]] = {f"a{number}": [[], []] for number in range(size)}
    for number in range(size):
        packages[f"b{number}"] = [[], *[[f"a{number}<2"]] * CONFLICTING]
    return Shape(list(packages), packages)


def lockstep(size: int) -> Shape:
    """Two packages whose releases go together, and a third that pins an old one."""
    releases = range(1, size + 1)
    packages = {"a": [[f"b=={release}"] for release in releases], "c": [["b==2"]]}
    packages["b"] = [[] for _ in releases]
    return Shape(["a", "b", "c"], packages)


def unsolvable_lockstep(size: int) -> Shape:
    """Every release of `a` fails."""
    shape = lockstep(size)
    shape.packages["a"][1] = ["b==1"]
    shape.is_solvable = False
    return shape


def chain(size: int) -> Shape:
    packages = {f"p{number}": [[f"p{number + 1}"]] * 2 for number in range(size)}
    return Shape(["p0"], {**packages, f"p{size}": [[]]})


def unsolvable_chain(size: int) -> Shape:
    shape = chain(size)
    shape.packages[f"p{size}"] = [["p0>2"]]
    shape.is_solvable = False
    return shape


def extras(size: int) -> Shape:
    packages: dict[str, list[list[str]]] = {f"p{number}": [[]] for number in range(size)}
    packages["a"] = [[f"p{number}; extra == 'x{number}'" for number in range(size)]]
    return Shape([f"a[{','.join(f'x{number}' for number in range(size))}]"], packages)


def index_files(shape: Shape) -> dict[str, bytes]:
    """The index's pages (PEP 691) and metadata files (PEP 658), by path. Neither tool needs a wheel."""
    files = {}
    for name, releases in shape.packages.items():
        listed = []
        for version, requirements in enumerate(releases, start=1):
            wheel = f"{name}-{version}-py3-none-any.whl"
            lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
            for requirement in requirements:
                lines.append(f"Requires-Dist: {requirement}")
                if "extra ==" in requirement:
                    lines.append("Provides-Extra: " + requirement.split("'")[1])
            files[f"/files/{wheel}.metadata"] = "\n".join([*lines, ""]).encode()
            listed.append(
                {
                    "filename": wheel,
                    "url": f"/files/{wheel}",
                    "hashes": {"sha256": hashlib.sha256(wheel.encode()).hexdigest()},
                    "size": 1000,
                    "core-metadata": True,
                }
            )
        files[f"/simple/{name}/"] = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": listed}).encode()
    return files


@contextlib.contextmanager
def index(shape: Shape) -> Iterator[str]:
    files: dict[str, bytes] = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        # Headers and body go out in one packet.
        wbufsize = -1

        def do_GET(self) -> None:
            body = files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

        def handle_error(self, request: object, client_address: object) -> None:
            """Both tools hang up on requests whose answers they turn out not to need."""

    # A command's peak memory counts from that of this process, so only the server's holds the files.
    def serve() -> None:
        files.update(index_files(shape))
        server.serve_forever()

    with Server(("127.0.0.1", 0), Handler) as server:
        process = multiprocessing.get_context("fork").Process(target=serve)
        process.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/simple"
        finally:
            process.terminate()
            process.join()


def cpu_time(folder: Path, files: dict[str, str], command: list[str], url: str = "", exit_code: int = 0) -> Cost:
    """Writes the files, and runs the command with an empty cache. Gives seconds of CPU time, and peak memory in MB."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    variables = {"GPUENV_INDEX_URL": url, "UV_DEFAULT_INDEX": url} if url else {}
    _, usage = measured(command, folder, variables, exit_code)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def project_files(shape: Shape, dependencies: list[str]) -> dict[str, str]:
    """What either tool reads. uv knows no GPUs, so it resolves for one target whatever the shape has."""
    manifest = f"{PYTHON}dependencies = {json.dumps(dependencies)}\nconstraints = {json.dumps(shape.constraints)}\n"
    for number, gpu in enumerate(GPUS[: shape.targets]):
        manifest += f'[targets.t{number}]\ngpus = ["{gpu}"]\ndriver = "595"\n'
    return {
        "gpuenv.toml": manifest,
        "requirements.in": "\n".join(dependencies),
        "constraints.txt": "\n".join(shape.constraints),
    }


def resolve(work: Path, tool: str, shape: Shape, url: str) -> Step:
    folder = work / tool
    command = [TOOLS[tool], *(UV_COMPILE if tool == "uv" else "resolve").split()]

    def step() -> Cost:
        shutil.rmtree(folder, ignore_errors=True)
        if shape.has_lock:
            cpu_time(folder, project_files(shape, shape.dependencies[:-1]), command, url)
        return cpu_time(folder, project_files(shape, shape.dependencies), command, url, 0 if shape.is_solvable else 1)

    return step


def import_requirements(folder: Path, size: int) -> Cost:
    lines = "".join(f"p{number}>={number}\n" for number in range(size))
    return cpu_time(folder, {"requirements.txt": lines}, [TOOLS["gpuenv"], "init", "-r", "requirements.txt"])


def group_diamonds(folder: Path, depth: int) -> Cost:
    """Each group includes two that both include the next. The lock is missing, so only the manifest is read."""
    lines = [PROJECT, "[tool.gpuenv]", "[dependency-groups]", f'g{depth} = ["a"]']
    for level in range(depth):
        lines.append(f'g{level} = [{{ include-group = "l{level}" }}, {{ include-group = "r{level}" }}]')
        lines.extend(f'{side}{level} = [{{ include-group = "g{level + 1}" }}]' for side in "lr")
    return cpu_time(folder, {"pyproject.toml": "\n".join(lines)}, [TOOLS["gpuenv"], "resolve", "--locked"], exit_code=1)


def junk_lock(folder: Path, megabytes: int) -> Cost:
    folder.mkdir()
    with (folder / "gpuenv.lock").open("w") as lock:
        for _ in range(megabytes):
            lock.write("[{=,\n" * 200_000)
    return cpu_time(folder, {"gpuenv.toml": PYTHON}, [TOOLS["gpuenv"], "resolve", "--locked"], exit_code=2)


def read(work: Path, case: Callable[[Path, int], Cost], size: int) -> Step:
    def step() -> Cost:
        shutil.rmtree(work / "input", ignore_errors=True)
        return case(work / "input", size)

    return step


# Each shape, and its sizes.
SHAPES: dict[str, tuple[Callable[[int], Shape], list[int]]] = {
    "fan": (fan, [30, 100, 300, 1000]),
    "lockstep": (lockstep, [200, 2000]),
    "pin-last": (fan_with_pin_last, [100, 1000]),
    "pin-in-dependency": (fan_with_pin_in_dependency, [100, 1000]),
    "constraint": (fan_with_constraint, [100, 1000]),
    "helpers": (fan_through_helpers, [100, 1000]),
    "pairs": (pairs, [100, 1000]),
    "chain": (chain, [200, 2000]),
    "extras": (extras, [200, 2000]),
    "unsolvable-fan": (unsolvable_fan, [100, 1000]),
    "unsolvable-lockstep": (unsolvable_lockstep, [200, 2000]),
    "unsolvable-chain": (unsolvable_chain, [200, 2000]),
    "three-targets": (fan_for_three_targets, [100, 1000]),
    "with-lock": (fan_with_lock, [100, 1000]),
}

# Each input that is only read, and its two sizes.
INPUTS: dict[str, tuple[Callable[[Path, int], Cost], int, int]] = {
    "import": (import_requirements, 16_000, 4000),
    "diamonds": (group_diamonds, 26, 13),
    "junk-lock": (junk_lock, 10, 1),
}


def main() -> None:
    names = [*SHAPES, *INPUTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--gpuenv", type=Path, help="another build to measure than the release build")
    arguments = parser.parse_args()
    unknown = set(arguments.cases) - set(names)
    if unknown:
        parser.error(f"there is no case {min(unknown)}")
    if arguments.gpuenv:
        TOOLS["gpuenv"] = str(arguments.gpuenv.resolve())
    chosen = arguments.cases or names
    shapes = [name for name in chosen if name in SHAPES]
    inputs = [name for name in chosen if name in INPUTS]
    with tempfile.TemporaryDirectory() as passing:
        work = Path(passing)
        if shapes:
            rival = subprocess.check_output(["uv", "--version"], text=True).strip()
            print(f"| Shape and size | gpuenv | {rival} | Ratio |\n|---|---|---|---|")
        for name in shapes:
            make, sizes = SHAPES[name]
            for size in sizes:
                shape = make(size)
                with index(shape) as url:
                    compare(f"{name}, {size}", arguments.runs, *(resolve(work, tool, shape, url) for tool in TOOLS))
        if inputs:
            print("\n| Input and sizes | Larger | Smaller | Ratio |\n|---|---|---|---|")
        for name in inputs:
            case, large, small = INPUTS[name]
            compare(f"{name}, {large} and {small}", arguments.runs, read(work, case, large), read(work, case, small))


if __name__ == "__main__":
    main()
