#!/usr/bin/env python3
"""Checks that a first resolve of each package in the catalog downloads under 50 MB.

It needs Python 3.11, gpuenv on PATH, the default index, and a Linux machine that receives little else meanwhile: the
bytes are those of its network interfaces. The arguments choose among the packages.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib

INDEX = Path(__file__).resolve().parent.parent / "index"
LIMIT = 50_000_000
MACHINES = [["--gpu", "V100", "--driver", "535"], ["--gpu", "H100", "--driver", "595"]]
REFUSED = 1


def catalog_packages() -> list[str]:
    steps = tomllib.loads((INDEX / "scan.toml").read_text())["scan"]
    sources = tomllib.loads((INDEX / "sources.toml").read_text())
    return [name for step in steps for name in step["packages"].split()] + list(sources)


def received_bytes() -> dict[str, int]:
    rows = [line.split(":") for line in Path("/proc/net/dev").read_text().splitlines()[2:]]
    return {name: int(counters.split()[0]) for name, counters in rows}


def check(package: str, machine: list[str], folder: str) -> bool:
    Path(folder, "gpuenv.toml").write_text(f'dependencies = ["{package}"]\n')
    variables = {**os.environ, "GPUENV_PYTORCH_URL": "off", "GPUENV_CACHE_DIR": f"{folder}/cache"}
    before = received_bytes()
    command = ["gpuenv", "resolve", *machine]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    # A proxy on this machine makes the same bytes pass two interfaces.
    size = max(count - before.get(name, 0) for name, count in received_bytes().items())
    outcome = {0: "locked", REFUSED: "refused"}.get(done.returncode)
    passed = outcome is not None and size < LIMIT
    verdict = "ok" if passed else "FAILED"
    print(f"{verdict:6} {package} for {machine[1]}: {size / 1e6:.1f} MB, {outcome or done.stderr.strip()}", flush=True)
    return passed


def main() -> int:
    results = []
    for package in sys.argv[1:] or catalog_packages():
        for machine in MACHINES:
            with tempfile.TemporaryDirectory() as folder:
                results.append(check(package, machine, folder))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
