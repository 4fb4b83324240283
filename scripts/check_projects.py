#!/usr/bin/env python3
"""Resolves, installs and imports well-known projects, and shows where gpuenv's versions differ from uv's.

It needs gpuenv and uv on PATH, the default index, and 25 GB of disk. The arguments choose among the projects.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Requirements, and what to import.
PROJECTS = {
    "OpenNMT-py": "onmt",
    "transformers[torch] datasets": "transformers, datasets, torch",
    "lightning": "lightning",
    "ultralytics": "ultralytics",
    "openai-whisper": "whisper",
    "diffusers xformers": "diffusers, xformers",
    "flax optax": "flax, optax",
    "tensorqtl": "tensorqtl",
}
PYTHON = "3.11"
MACHINE = ["--gpu", "A100", "--driver", "595"]

# What gpuenv adds on purpose, so that uv is asked the same: the catalog's bounds, and the family's member.
ALSO_FOR_UV = {"OpenNMT-py": ["numpy<2"], "tensorqtl": ["pandas-plink", "pyarrow<26"], "flax optax": ["jax[cuda13]"]}


def output(command: list[str], folder: str) -> str:
    # ultralytics would otherwise look for a network on import.
    quiet = {"GPUENV_PYTORCH_URL": "off", "UV_PYTHON_DOWNLOADS": "never", "HF_HUB_OFFLINE": "1", "YOLO_OFFLINE": "true"}
    done = subprocess.run(command, cwd=folder, env={**os.environ, **quiet}, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr[-1500:]}")
    return done.stdout


def check(project: str, folder: str) -> list[str]:
    output(["gpuenv", "init", "--python", PYTHON, *project.split()], folder)
    installed = json.loads(output(["gpuenv", "install", "--json", *MACHINE], folder))["targets"][0]["packages"]
    output(["gpuenv", "run", "python", "-c", f"import {PROJECTS[project]}"], folder)
    output(["gpuenv", "doctor", *MACHINE], folder)
    Path(folder, "requirements.in").write_text("\n".join([*ALSO_FOR_UV.get(project, []), *project.split()]))
    flags = ["--python-version", PYTHON, "--no-header", "--no-annotate"]
    theirs = set(output(["uv", "pip", "compile", *flags, "requirements.in"], folder).split())
    ours = {f"{package['name']}=={package['version']}" for package in installed}
    differences = [f"{'gpuenv' if pin in ours else 'uv'}: {pin}" for pin in sorted(ours ^ theirs)]
    print(f"{project}: {len(ours)} packages, imports, {len(differences)} differ", *differences, sep="\n  ", flush=True)
    return differences


def main() -> int:
    failed = False
    for project in sys.argv[1:] or PROJECTS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                failed |= bool(check(project, folder))
            except RuntimeError as error:
                print(f"{project}: {error}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
