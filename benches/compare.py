#!/usr/bin/env python3
"""Times gpuenv beside uv, taking turns, and prints medians and ratios. docs/performance.md explains the cases.

It needs nginx, uv and Python 3.11 on PATH, a release build, and 25 GB of disk.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GPUENV = str(ROOT / "target/release/gpuenv")
TARGET = '[targets.bench]\ngpus = ["A100"]\ndriver = "595"\n'
# Each tool's name, and its program. `--baseline` puts another build of gpuenv in uv's place.
TOOLS = {"gpuenv": GPUENV, "uv": "uv"}
TORCH = ["torch==2.8.0", "torchvision==0.23.0"]
SCRIPT = f'# /// script\n# requires-python = "==3.11.*"\n# dependencies = {TORCH}\n# ///\n'
RUN_SCRIPT = "run --gpu A100 --driver 595 --script empty.py"

Cost = tuple[float, float]
Step = Callable[[], Cost]


def measured(
    command: list[str], folder: Path, variables: dict[str, str], exit_code: int = 0
) -> tuple[float, resource.struct_rusage]:
    """Seconds, and what the command used."""
    environment = {
        **os.environ,
        "GPUENV_PYTORCH_URL": "off",
        "GPUENV_PYTHON_DOWNLOADS": "0",
        "GPUENV_CACHE_DIR": str(folder / "cache"),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_CACHE_DIR": str(folder / "cache"),
        **variables,
    }
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) != exit_code:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return seconds, usage


def timed(command: list[str], folder: Path, **variables: str) -> Cost:
    """Seconds, and peak memory in MB."""
    seconds, usage = measured(command, folder, variables)
    return seconds, usage.ru_maxrss * 1024 / 1e6


class Project:
    """One project for one tool."""

    def __init__(self, folder: Path, tool: str, dependencies: list[str], index: str | None) -> None:
        self.folder, self.tool = folder / tool, tool
        self.variables = {"GPUENV_INDEX_URL": index, "UV_DEFAULT_INDEX": index} if index else {}
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        if tool != "uv":
            (self.folder / "gpuenv.toml").write_text(f'python = "3.11"\ndependencies = {dependencies}\n{TARGET}')
        else:
            (self.folder / "pyproject.toml").write_text(
                f'[project]\nname = "bench"\nversion = "1"\nrequires-python = "==3.11.*"\n'
                f"dependencies = {dependencies}\n"
                "[tool.uv]\nenvironments = [\"sys_platform == 'linux' and platform_machine == 'x86_64'\"]\n"
            )

    def run(self, ours: str, theirs: str, without: str = "") -> Cost:
        for name in without.split():
            path = self.folder / name
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        # Neither tool should pay for writing out what the other left.
        os.sync()
        arguments = theirs if self.tool == "uv" else ours
        return timed([TOOLS[self.tool], *arguments.split()], self.folder, **self.variables)

    def step(self, ours: str, theirs: str, without: str = "") -> Step:
        return lambda: self.run(ours, theirs, without)


def compare(case: str, runs: int, first: Step, second: Step) -> None:
    costs = []
    for run in range(runs):
        # Each goes first in turn, since a run inherits the state of memory and disk from the one before.
        if run % 2 == 0:
            costs.append((first(), second()))
        else:
            later = second()
            costs.append((first(), later))
    cells = []
    medians = []
    for side in zip(*costs):
        seconds = [cost[0] for cost in side]
        medians.append(statistics.median(seconds))
        memory = statistics.median(cost[1] for cost in side)
        cells.append(f"{medians[-1]:.3g} s ({min(seconds):.3g} to {max(seconds):.3g}), {memory:.0f} MB")
    print(f"| {case} | {cells[0]} | {cells[1]} | {medians[0] / medians[1]:.2f} |", flush=True)


@contextlib.contextmanager
def nginx(work: Path, limit: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    temporary = "".join(f"{kind}_temp_path temp;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (work / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {temporary} access_log off; sendfile on;"
        f"types {{ text/html html; }} server {{ listen 127.0.0.1:{port}; root www; limit_rate {limit}; }} }}"
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    server = subprocess.Popen([program, "-p", str(work), "-c", "nginx.conf", "-e", "stderr"])
    try:
        time.sleep(0.5)
        yield f"http://localhost:{port}"
    finally:
        server.terminate()
        server.wait()


def installs(work: Path, runs: int, limit: str) -> None:
    Project(work / "source", "gpuenv", TORCH, None).run(f"mirror {work / 'www'} --no-python", "")
    with nginx(work, limit) as url:
        pair = [Project(work, tool, TORCH, f"{url}/simple") for tool in TOOLS]

        def case(name: str, times: int, ours: str, theirs: str, without: str = "") -> None:
            compare(name, times, *(project.step(ours, theirs, without) for project in pair))

        link = "open link" if limit == "0" else f"{limit} a connection"
        case(f"Cold, {link}", runs, "install", "sync", "cache .gpuenv .venv gpuenv.lock uv.lock")
        if limit == "0":
            case("New environment, warm cache", runs * 2, "install --locked", "sync --frozen", ".gpuenv .venv")
            case("Nothing to do: run true", runs * 4, "run true", "run true")
            case("Nothing to do: install", runs * 4, "install", "sync")
            for project in pair:
                (project.folder / "empty.py").write_text(SCRIPT)
                project.run(RUN_SCRIPT, "run --script empty.py")
            case("A script's second run", runs * 4, RUN_SCRIPT, "run --script empty.py")
    for project in pair:
        shutil.rmtree(project.folder)


def resolves(work: Path, runs: int) -> None:
    pair = [Project(work, tool, ["transformers", "datasets", "torch"], None) for tool in TOOLS]
    for name, without in [("cold", "cache gpuenv.lock uv.lock"), ("warm", "gpuenv.lock uv.lock")]:
        compare(f"Resolve, {name}", runs, *(project.step("resolve", "lock", without) for project in pair))


def synthetic(work: Path, url: str, packages: int, files: int) -> Step:
    names = [f"p{packages}x{files}n{number}" for number in range(packages)]
    for name in names:
        folder = work / "www/simple" / name
        folder.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            for number in range(files):
                wheel.writestr(f"{name}/d{number // 20}/f{number}.py", f"value = {number}\n" * 100)
            wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (folder / "index.html").write_text(f'<a href="{name}-1-py3-none-any.whl">x</a>')
    project = Project(work / f"{packages}x{files}", "gpuenv", names, f"{url}/simple")
    return project.step("install", "", "cache gpuenv.lock .gpuenv .venv")


def scale(work: Path, runs: int) -> None:
    with nginx(work, "0") as url:
        base = synthetic(work, url, 50, 100)
        compare("Ten times the files, against once", runs, synthetic(work, url, 50, 1000), base)
        compare("Ten times the packages, against once", runs, synthetic(work, url, 500, 100), base)


def scanner(work: Path, runs: int) -> None:
    timed([GPUENV, "mirror", "scan", "torch==1.9.0", "--variant", "cu102", "--python", "3.8", "--no-python"], work)
    wheel = str(next(work.glob("scan/simple/torch/*.whl")))
    ours = [GPUENV, "inspect", wheel]
    if "baseline" in TOOLS:
        theirs = [TOOLS["baseline"], "inspect", wheel]
        compare("Scan", runs, lambda: timed(ours, work), lambda: timed(theirs, work))
        return
    build = ["cargo", "build", "--release", "--bench", "inflate", "--message-format", "json-render-diagnostics"]
    program = subprocess.check_output(build, cwd=ROOT, text=True).rsplit('"executable":"', 1)[1].split('"')[0]
    floor = [program, wheel]
    compare("Scan, against inflating alone", runs, lambda: timed(ours, work), lambda: timed(floor, work))


def main() -> None:
    cases: dict[str, Callable[[Path, int], None]] = {
        "open": lambda work, runs: installs(work, runs, "0"),
        "limited": lambda work, runs: installs(work, runs, arguments.limit),
        "resolve": resolves,
        "scale": scale,
        "scan": scanner,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(cases)}; all by default")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--limit", default="12m", help="bytes a second on each connection, for `limited`")
    parser.add_argument("--work", type=Path, help="a folder that keeps the wheels between runs")
    parser.add_argument("--baseline", type=Path, help="another gpuenv to compare with, in place of uv")
    arguments = parser.parse_args()
    if arguments.baseline:
        del TOOLS["uv"]
        TOOLS["baseline"] = str(arguments.baseline.resolve())
    rival = subprocess.check_output([TOOLS.get("baseline", "uv"), "--version"], text=True).strip()
    print(f"| Case | gpuenv | {rival} | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as passing:
        work = (arguments.work or Path(passing)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for name in arguments.cases or cases:
            cases[name](work, arguments.runs)


if __name__ == "__main__":
    main()
