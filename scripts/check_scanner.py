#!/usr/bin/env python3
"""Holds the scanner's fatbin entries against those of NVIDIA's cuobjdump, on every library of some real wheels.

It needs gpuenv and cuobjdump (conda-forge's cuda-cuobjdump) on PATH. That of CUDA 13 cannot read Kepler's code, so
put one of CUDA 12 there too: the first that can read a library is asked. The arguments are requirements.
"""

from __future__ import annotations

import collections
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

WHEELS = [
    "torch==1.4.0",
    "torch==2.16.0",
    "torchvision==0.23.0",
    "nvidia-cudnn-cu12==9.11.0.98",
    "nvidia-cublas-cu12==12.8.4.1",
    "nvidia-cufft-cu12==11.4.1.4",
    "nvidia-cusparselt-cu12==0.6.3",
    "cupy-cuda12x==14.3.0",
    "xformers==0.0.32.post2",
    "bitsandbytes==0.50.2",
]


def download(requirement: str, folder: Path) -> Path:
    python = "3.8" if requirement.startswith("torch==1.") else "3.11"
    tags = [f"--platform=manylinux{tag}_x86_64" for tag in ["2014", "_2_24", "_2_27", "_2_28"]]
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-cache-dir", "--no-deps", "--only-binary=:all:"]
    subprocess.run([*pip, *tags, "--python-version", python, "-d", folder, requirement], check=True)
    return next(folder.glob("*.whl"))


def nvidias_entries(library: str) -> dict[str, int]:
    # Its --list-elf leaves out the `f` of 100f, and the header of each entry does not.
    programs = filter(None, (shutil.which("cuobjdump", path=folder) for folder in os.get_exec_path()))
    runs = (subprocess.run([it, "--all-fatbin", library], capture_output=True, text=True) for it in programs)
    dump = next((run.stdout for run in runs if run.returncode == 0), "")
    found = re.findall(r"^Fatbin (elf|ptx) code:\n=+\narch = sm_(\w+)", dump, re.MULTILINE)
    return dict(collections.Counter(f"{'sm' if kind == 'elf' else 'compute'}_{arch}" for kind, arch in found))


def check(requirement: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        wheel = download(requirement, Path(folder))
        scan = json.loads(subprocess.check_output(["gpuenv", "-q", "inspect", "--json", wheel]))
        differing = list(scan["unreadable"])
        with zipfile.ZipFile(wheel) as archive:
            libraries = [name for name in archive.namelist() if re.search(r"\.so[.\d]*$", name)]
            for name in libraries:
                ours, theirs = scan["entries"].get(name, {}), nvidias_entries(archive.extract(name, folder))
                if ours != theirs:
                    differing.append(f"{name}: {ours} against {theirs}")
    entries = sum(sum(counts.values()) for counts in scan["entries"].values())
    print(
        f"{requirement}: {len(libraries)} libraries, {entries} entries, {len(differing)} differ", *differing, sep="\n  "
    )
    return not differing


if __name__ == "__main__":
    results = [check(requirement) for requirement in sys.argv[1:] or WHEELS]
    sys.exit(0 if all(results) else 1)
