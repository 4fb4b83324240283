#!/usr/bin/env python3
"""Installs the packages of loading.toml for three machines, and checks that what gpuenv locks also loads.

In each environment it runs the package's code with the bare .venv/bin/python, opens its CUDA libraries, and runs
doctor. It prints a Markdown table, and each outcome on standard error. It needs Python 3.11, gpuenv on
PATH, the default index, FFmpeg for torchcodec and libGL for OpenCV, but no GPU. The cache grows by tens of gigabytes.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

import tomllib

HERE = Path(__file__).resolve().parent
MACHINES = {"GTX 1070": "470", "V100": "535", "H100": "595"}
REQUIRED_SHARE = 0.95
REFUSED = 1
TIMEOUT_SECONDS = 900
# Several of the packages would look for a network on import.
VARIABLES = {
    "GPUENV_PYTORCH_URL": "off",
    "UV_PYTHON_DOWNLOADS": "never",
    "HF_HUB_OFFLINE": "1",
    "YOLO_OFFLINE": "true",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "VLLM_NO_USAGE_STATS": "1",
}


@dataclass(frozen=True)
class Package:
    name: str
    requirements: list[str]
    code: str
    libraries: list[str]
    in_uv_sample: bool


class Outcome(Enum):
    PASSED = "passes"
    REFUSED = "refused"
    NOT_INSTALLED = "does not install"
    FAILED = "fails"


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    detail: str = ""
    doctor_agrees: bool = True
    version: str = ""

    def cell(self) -> str:
        if self.outcome == Outcome.PASSED:
            text = self.version or self.outcome.value
        else:
            text = f"{self.version} *{self.outcome.value}*".strip()
        return text if self.doctor_agrees else f"{text}, *doctor disagrees*"


def read_packages() -> dict[str, Package]:
    data = tomllib.loads((HERE / "loading.toml").read_text())
    packages = {}
    for name, entry in data["packages"].items():
        framework = data["frameworks"].get(entry.get("framework"), {})
        requirements = [name, *framework.get("requires", []), *entry.get("requires", [])]
        code = "\n".join([framework.get("code", ""), entry.get("code", "")])
        libraries = framework.get("libraries", []) + entry.get("libraries", [])
        packages[name] = Package(name, list(dict.fromkeys(requirements)), code, libraries, name in data["uv-sample"])
    return packages


def run(command: list[str], folder: str) -> subprocess.CompletedProcess[str]:
    variables = {**os.environ, **VARIABLES}
    variables.pop("LD_LIBRARY_PATH", None)
    # A column's environments all have one path, so they share bytecode. Compiling would take most of the time.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    variables["PYTHONPYCACHEPREFIX"] = f"{os.path.abspath(folder)}-bytecode"
    limited = ["timeout", str(TIMEOUT_SECONDS), *command]
    return subprocess.run(limited, cwd=folder, env=variables, capture_output=True, text=True, check=False)


def installed_version(package: Package, folder: str) -> str:
    """A family's member has a longer name, such as cupy-cuda12x."""
    stem = package.name.replace("-", "_")
    for pattern in [f"{stem}-*", f"{stem.replace('_', '.')}-*", f"{stem}_gpu-*", f"{stem}_cuda*"]:
        for info in Path(folder).glob(f".venv/lib/python*/site-packages/{pattern}.dist-info"):
            return info.stem.split("-")[1]
    return ""


def probe(package: Package, folder: str) -> Result:
    script = str(HERE / "loading_probe.py")
    ran = run([f"{folder}/.venv/bin/python", script, package.code, *package.libraries], folder)
    version = installed_version(package, folder)
    if ran.returncode == 0:
        return Result(Outcome.PASSED, version=version)
    return Result(Outcome.FAILED, f"exit {ran.returncode}: {ran.stderr[-1000:]}", version=version)


def machine_flags(gpu: str) -> list[str]:
    return ["--gpu", gpu, "--driver", MACHINES[gpu]]


def install(package: Package, gpu: str, folder: str) -> Result | None:
    """Returns what went wrong, if anything did."""
    machine = machine_flags(gpu)
    Path(folder, "gpuenv.toml").write_text(f"dependencies = {package.requirements}\n")
    resolved = run(["gpuenv", "resolve", *machine], folder)
    if resolved.returncode == REFUSED:
        error = json.loads(run(["gpuenv", "resolve", "--json", *machine], folder).stdout)["error"]
        return Result(Outcome.NOT_INSTALLED if error["code"] == "build-failed" else Outcome.REFUSED, resolved.stderr)
    installed = run(["gpuenv", "install", "--locked", *machine], folder) if resolved.returncode == 0 else resolved
    if installed.returncode != 0:
        return Result(Outcome.NOT_INSTALLED, installed.stderr[-1000:])
    return None


def with_gpuenv(package: Package, gpu: str, folder: str) -> Result:
    failure = install(package, gpu, folder)
    if failure:
        return failure
    result = probe(package, folder)
    doctor = run(["gpuenv", "doctor", *machine_flags(gpu)], folder)
    if (doctor.returncode == 0) == (result.outcome == Outcome.PASSED):
        return result
    return replace(result, detail=f"{result.detail}\n{doctor.stdout}", doctor_agrees=False)


def with_uv(package: Package, folder: str) -> Result:
    """uv knows of no GPU, so this shows only whether its environment loads."""
    for command in [["uv", "venv"], ["uv", "pip", "install", "--python", ".venv", *package.requirements]]:
        ran = run(command, folder)
        if ran.returncode != 0:
            return Result(Outcome.NOT_INSTALLED, ran.stderr[-1000:])
    return probe(package, folder)


def check_column(column: str, packages: list[Package]) -> dict[str, Result]:
    results = {}
    with tempfile.TemporaryDirectory() as parent:
        folder = f"{parent}/project"
        for package in packages:
            if column == "uv" and not package.in_uv_sample:
                continue
            os.mkdir(folder)
            result = with_uv(package, folder) if column == "uv" else with_gpuenv(package, column, folder)
            shutil.rmtree(folder)
            print(f"## {package.name}, {column}: {result.cell()}\n{result.detail}".strip(), file=sys.stderr, flush=True)
            results[package.name] = result
    return results


def summarise(results: list[Result]) -> bool:
    count = {outcome: sum(result.outcome == outcome for result in results) for outcome in Outcome}
    installed = count[Outcome.PASSED] + count[Outcome.FAILED]
    disagreements = sum(not result.doctor_agrees for result in results)
    print(f"\n{count[Outcome.PASSED]} of {installed} environments pass, and doctor disagrees on {disagreements}.")
    print(f"{count[Outcome.NOT_INSTALLED]} do not install. Check that the {count[Outcome.REFUSED]} refusals are true.")
    enough_pass = count[Outcome.PASSED] >= REQUIRED_SHARE * installed
    return enough_pass and disagreements == 0


def main() -> int:
    packages = read_packages()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these packages")
    parser.add_argument("--column", action="append", choices=[*MACHINES, "uv"], help="only this one; can be repeated")
    arguments = parser.parse_args()
    unknown = set(arguments.names) - set(packages)
    if unknown:
        parser.error(f"loading.toml has no {', '.join(sorted(unknown))}")

    columns = arguments.column or [*MACHINES, "uv"]
    chosen = [packages[name] for name in arguments.names or packages]
    with ThreadPoolExecutor(len(columns)) as pool:
        table = dict(zip(columns, pool.map(lambda column: check_column(column, chosen), columns)))
    print(f"| Package | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for package in chosen:
        cells = [results[package.name].cell() if package.name in results else "" for results in table.values()]
        print(f"| {package.name} | {' | '.join(cells)} |")
    return int(not summarise([result for machine in MACHINES for result in table.get(machine, {}).values()]))


if __name__ == "__main__":
    sys.exit(main())
