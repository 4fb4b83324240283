#!/usr/bin/env python3
"""Installs the packages of loading.toml for three machines, and checks that what gpuenv locks also loads.

In each environment it runs the package's code with the bare .venv/bin/python, opens its CUDA libraries, and runs
doctor. It prints a Markdown table, and then each refusal and failure. It needs Python 3.11, gpuenv on PATH, the default
index, and FFmpeg for torchcodec, but no GPU. The cache grows by tens of gigabytes.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import tomllib

HERE = Path(__file__).resolve().parent
MACHINES = {"GTX 1070": "470", "V100": "535", "H100": "595"}
REQUIRED_SHARE = 0.95
REFUSED = 1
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

    def cell(self) -> str:
        return self.outcome.value + ("" if self.doctor_agrees else ", doctor disagrees")


def read_packages() -> dict[str, Package]:
    data = tomllib.loads((HERE / "loading.toml").read_text())
    packages = {}
    for name, entry in data["packages"].items():
        framework = data["frameworks"].get(entry.get("framework"), {})
        requirements = [name, *framework.get("requires", []), *entry.get("requires", [])]
        code = "\n".join([framework.get("code", ""), entry.get("code", "")])
        libraries = framework.get("libraries", []) + entry.get("libraries", [])
        packages[name] = Package(name, list(dict.fromkeys(requirements)), code, libraries)
    return packages


def run(command: list[str], folder: str) -> subprocess.CompletedProcess[str]:
    variables = {**os.environ, **VARIABLES}
    variables.pop("LD_LIBRARY_PATH", None)
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)


def probe(package: Package, folder: str) -> Result:
    script = str(HERE / "loading_probe.py")
    ran = run([f"{folder}/.venv/bin/python", script, package.code, *package.libraries], folder)
    if ran.returncode == 0:
        return Result(Outcome.PASSED)
    return Result(Outcome.FAILED, f"exit {ran.returncode}: {ran.stderr[-1000:]}")


def with_gpuenv(package: Package, gpu: str, folder: str) -> Result:
    machine = ["--gpu", gpu, "--driver", MACHINES[gpu]]
    Path(folder, "gpuenv.toml").write_text(f"dependencies = {package.requirements}\n")
    resolved = run(["gpuenv", "resolve", *machine], folder)
    if resolved.returncode == REFUSED:
        return Result(Outcome.REFUSED, resolved.stderr)
    installed = run(["gpuenv", "install", "--locked", *machine], folder) if resolved.returncode == 0 else resolved
    if installed.returncode != 0:
        return Result(Outcome.NOT_INSTALLED, installed.stderr[-1000:])
    result = probe(package, folder)
    doctor = run(["gpuenv", "doctor", *machine], folder)
    if (doctor.returncode == 0) == (result.outcome == Outcome.PASSED):
        return result
    return Result(result.outcome, f"{result.detail}\n{doctor.stdout}", doctor_agrees=False)


def with_uv(package: Package, folder: str) -> Result:
    """uv knows of no GPU, so this shows only whether its environment loads."""
    for command in [["uv", "venv"], ["uv", "pip", "install", "--python", ".venv", *package.requirements]]:
        ran = run(command, folder)
        if ran.returncode != 0:
            return Result(Outcome.NOT_INSTALLED, ran.stderr[-1000:])
    return probe(package, folder)


def check(package: Package, column: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        return with_uv(package, folder) if column == "uv" else with_gpuenv(package, column, folder)


def summarise(results: list[Result]) -> bool:
    count = {outcome: sum(result.outcome == outcome for result in results) for outcome in Outcome}
    installed = count[Outcome.PASSED] + count[Outcome.FAILED]
    disagreements = sum(not result.doctor_agrees for result in results)
    print(f"\n{count[Outcome.PASSED]} of {installed} environments pass, and doctor disagrees on {disagreements}.")
    print(f"{count[Outcome.NOT_INSTALLED]} do not install. Check that the {count[Outcome.REFUSED]} refusals are true.")
    enough_pass = count[Outcome.PASSED] >= REQUIRED_SHARE * installed
    return enough_pass and disagreements == 0 and count[Outcome.NOT_INSTALLED] == 0


def main() -> int:
    packages = read_packages()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these packages")
    parser.add_argument("--uv", action="store_true", help="add a column for uv's environment")
    arguments = parser.parse_args()
    unknown = set(arguments.names) - set(packages)
    if unknown:
        parser.error(f"loading.toml has no {', '.join(sorted(unknown))}")

    columns = [*MACHINES, "uv"] if arguments.uv else list(MACHINES)
    print(f"| Package | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    results = {}
    for name in arguments.names or packages:
        for column in columns:
            results[name, column] = check(packages[name], column)
        print(f"| {name} | {' | '.join(results[name, column].cell() for column in columns)} |", flush=True)
    for (name, column), result in results.items():
        if result.detail:
            print(f"\n## {name}, {column}: {result.cell()}\n{result.detail.strip()}")
    return int(not summarise([result for (_, column), result in results.items() if column in MACHINES]))


if __name__ == "__main__":
    sys.exit(main())
