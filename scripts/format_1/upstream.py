"""What the fixtures' projects draw on: the files of every index, and a git repository."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from archives import LINUX, Archive, library, pyproject, source_archive, tar_gz, torch, wheel

STATIC = 'version = "1.0"'
# Only the build backend can tell the metadata of such a package.
DYNAMIC = 'dynamic = ["version", "dependencies"]'
STANDALONE = "20200101/cpython-3.7.17+20200101-x86_64-unknown-linux-gnu-install_only_stripped.tar.gz"


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def command_kit() -> Archive:
    """A wheel with each kind of file that lands outside site-packages."""
    files = {
        "command_kit/cli.py": b"def main():\n    print('kit ran')\n",
        "{stem}.dist-info/entry_points.txt": b"[console_scripts]\nkit = command_kit.cli:main\n",
        "{stem}.data/scripts/kit-script": b"#!python\nprint('kit-script ran')\n",
        "{stem}.data/data/share/kit.txt": b"data\n",
        "{stem}.data/headers/kit.h": b"int kit;\n",
    }
    headers = (
        "Provides-Extra: color\n"
        "Requires-Dist: paint<2; extra == 'color'\n"
        "Requires-Dist: numpy\n"
        "Requires-Dist: unwanted\n"
    )
    return wheel("command-kit 1.0", headers, files)


def default_index() -> list[Archive]:
    plain = (
        "checker 1.0, docwriter 1.0, either 1.0, ninja 1.0, numpy 1.26.4, numpy 2.2.0, packaging 1.0, paint 1.0, "
        "paint 2.0, pip 1.0, setuptools 70.0, tabular 1.0, tabular 2.0, wheel 1.0"
    )
    backend = Path(__file__).with_name("tiny_backend.py").read_bytes()
    return [
        *(wheel(spec) for spec in plain.split(", ")),
        command_kit(),
        wheel("tiny-backend 1.0", files={"tiny_backend/__init__.py": backend}),
        wheel("fastops 0.9", files={"fastops/_ops.so": library("60")[:400]}, tag=LINUX),
        wheel("fastops 1.0", files={"fastops/_ops.so": library("60 70 80 +80")}, tag=LINUX),
        wheel("fastops 2.0", files={"fastops/_ops.so": library("80 120")}, tag=LINUX),
        wheel("nvidia-nccl-cu13 2.27.0", files={"nvidia/libnccl.so.2": library("80 90")}, tag=LINUX),
        torch("2.9.0", "13.0", "75 80 86 90", "Requires-Python: >=3.8\nRequires-Dist: nvidia-nccl-cu13==2.27.0\n"),
        source_archive("either", {"pyproject.toml": pyproject("either", STATIC)}),
        source_archive("extension", {"pyproject.toml": pyproject("extension", DYNAMIC), "setup.py": "import torch\n"}),
    ]


def pytorch_index() -> dict[str, Archive]:
    return {
        "cu91": torch("0.4.0", "9.1", "35 50 60 61 70"),
        "cu126": torch("2.7.1+cu126", "12.6", "50 60 70 75 80 86 90"),
        "cpu": torch("2.9.0+cpu", None),
        "nightly/cu128": torch("2.10.0.dev20250601+cu128", "12.8", "75 80 90 120 +120"),
    }


def write_default_index(www: Path) -> None:
    pages = defaultdict(list)
    for archive in default_index():
        write(www / "files" / archive.file, archive.content)
        pages[archive.package].append(
            {
                "filename": archive.file,
                "url": f"../../files/{archive.file}",
                "hashes": {"sha256": hashlib.sha256(archive.content).hexdigest()},
                "size": len(archive.content),
                "requires-python": ">=3.6",
                "upload-time": "2020-01-01T00:00:00Z",
            }
        )
    for package, files in pages.items():
        page = {"meta": {"api-version": "1.1"}, "files": files}
        write(www / "simple" / package / "index.html", json.dumps(page).encode())


def write_html_indexes(www: Path) -> None:
    """These give no hashes."""
    pages: dict[str, str] = defaultdict(str)

    def add(folder: str, archive: Archive, *listed_on: str) -> None:
        write(www / folder / archive.file, archive.content)
        for page in listed_on:
            pages[page] += f'<a href="/{folder}/{archive.file.replace("+", "%2B")}">{archive.file}</a>\n'

    for variant, archive in pytorch_index().items():
        channel = "whl/nightly" if variant.startswith("nightly") else "whl"
        add(f"whl/{variant}", archive, f"whl/{variant}/torch/index.html", f"{channel}/torch/index.html")
    add("lab/labtools", wheel("labtools 1.0"), "lab/labtools/index.html")
    add("flat", wheel("linked 1.0"), "flat.html")
    for page, links in pages.items():
        write(www / page, f"<html><body>\n{links}</body></html>\n".encode())


def write_repository(folder: Path, variables: dict[str, str]) -> None:
    work = folder.with_name("work")
    write(work / "py/pyproject.toml", pyproject("from-git", DYNAMIC).encode())
    script = f"git init -qb main && git add . && git commit -qm Start && git tag v1 && git clone -q --bare . {folder}"
    subprocess.run(script, shell=True, cwd=work, env=variables, check=True)
    subprocess.run(["git", "remote", "remove", "origin"], cwd=folder, env=variables, check=True)
    shutil.rmtree(work)


def write_upstream(folder: Path, variables: dict[str, str]) -> None:
    www = folder / "www"
    write_default_index(www)
    write_html_indexes(www)
    for archive in [
        wheel("from-url 1.0"),
        source_archive("from-archive", {"pyproject.toml": pyproject("from-archive", STATIC)}),
    ]:
        write(www / "direct" / archive.file, archive.content)
    write(www / "python" / STANDALONE, tar_gz({"python/bin/python3.7": '#!/bin/sh\nexec python3 "$@"\n'}))
    write_repository(folder / "git/tools.git", variables)
