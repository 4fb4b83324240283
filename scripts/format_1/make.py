"""How gpuenv 0.1.0 wrote fixtures/format-1. It needs Debian's Python 3.11 with its pip wheel, cc and git.

python3 scripts/format_1/make.py GPUENV-0.1.0 INDEX-FOLDER-OF-0.1.0 OUTPUT
"""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from archives import wheel
from interface import NOT_IN_THE_HELP, command_lines, json_outputs
from keys import add_keys
from sandbox import PYTHON, Sandbox
from snapshot import Snapshot
from upstream import STANDALONE, write, write_upstream

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures/format-1"
# Between them, their records have every key.
EXCERPTS = ["torch", "xformers", "nvidia-cudnn-cu12"]


def excerpt(builds: str) -> str:
    """The first records that bring a key of their own, and those that they are `like`."""
    head, *records = builds.split("\n[[builds]]\n")
    seen: set[str] = set()
    chosen = set()
    for record in records:
        keys = set(re.findall(r"([\w-]+) = ", record))
        if keys - seen:
            seen |= keys
            chosen.add(record)
            for version in re.findall(r"(?m)^like = (.*)", record):
                chosen |= {other for other in records if other.startswith(f"version = {version}\n")}
    return "\n[[builds]]\n".join([head, *(record for record in records if record in chosen)])


def make_catalog(sandbox: Sandbox, index: Path, catalog: Path) -> None:
    shutil.copytree(index, catalog, ignore=shutil.ignore_patterns("builds"))
    digest = hashlib.sha256((sandbox.root / "upstream/www/python" / STANDALONE).read_bytes()).hexdigest()
    with (catalog / "pythons.toml").open("a") as pythons:
        pythons.write(f'\n[[pythons]]\nversion = "3.7.17"\nrelease = "20200101"\nsha256.linux-x86_64 = "{digest}"\n')
    for name in EXCERPTS:
        write(catalog / f"builds/{name}.toml", excerpt((index / f"builds/{name}.toml").read_text()).encode())
    sandbox.run(f"gpuenv index scan torch fastops -o {catalog}")


def make_locks(sandbox: Sandbox, output: Path) -> None:
    vendored = wheel("vendored 1.0")
    write(sandbox.root / "project/vendor" / vendored.file, vendored.content)
    for name in ["project", "package"]:
        sandbox.run(f"gpuenv -C ../{name} resolve")
        shutil.copytree(sandbox.root / name, output / name)
    for form, file in [("pylock", "pylock.toml"), ("requirements", "requirements.txt")]:
        text = sandbox.run(f"gpuenv export --format {form} --target cluster --extra new")
        write(output / "exports" / file, text.encode())


def install(sandbox: Sandbox) -> dict[str, str]:
    """Returns what gpuenv knows of the interpreter."""
    # Told that the interpreter brings no pip, gpuenv takes the tiny one of the index.
    answer = next(sandbox.cache.glob("interpreters-v1/*"))
    python: dict[str, str] = json.loads(answer.read_text())
    answer.write_text(json.dumps({**python, "pip": None}))
    for target in ["ci", "nightly", "workstation"]:
        sandbox.run(f"gpuenv install --locked --target {target} --extra old && rm -r .gpuenv/{target}")
    sandbox.run("gpuenv install --locked --target cluster --extra new")
    sandbox.run(f"GPUENV_ENV_ROOT={sandbox.root}/envs gpuenv -C ../package install --locked")

    files = {
        "added/cli.py": b"def main():\n    print('added ran')\n",
        "{stem}.dist-info/entry_points.txt": b"[console_scripts]\nadded = added.cli:main\n",
    }
    added = wheel("added 1.0", files=files)
    write(sandbox.root / "downloads" / added.file, added.content)
    pip = f"gpuenv run --target cluster python {python['pip']}/pip"
    sandbox.run(f"{pip} install --no-index --no-compile --no-cache-dir --find-links ../downloads added")
    site = next(sandbox.root.glob("project/.venv/lib/*/site-packages"))
    (site / "loose.pth").write_text(f"{sandbox.root}/project/plain\n")
    return python


def save_installed(sandbox: Sandbox, python: dict[str, str], path: Path) -> None:
    root = sandbox.root
    minor = python["version"].split(".")[1]
    snapshot = Snapshot(root)
    snapshot.replacements |= {
        python["executable"]: "{{python}}",
        f"home = {PYTHON.parent}": "home = {{python folder}}",
        f" = {python['version']}\n": " = {{python version}}\n",
        f'"version":"{python["version"]}"': '"version":"{{python version}}"',
        f"python3.{minor}": "python3.{{minor}}",
    }
    folder = "package-" + snapshot.add_key("path of the package", str(root / "package"), digits=12)
    assert (root / "envs" / folder).is_dir()
    states = {root / name: next((root / name / ".venv").glob("*/state.json")) for name in ["project", "package"]}
    add_keys(snapshot, sandbox.cache, states, minor)
    # The interpreter's answer is keyed by the ctime of its file, which no test can set.
    shutil.rmtree(sandbox.cache / "interpreters-v1")
    for name in ["project/.gpuenv", "project/.venv", "package/.venv", "envs", "home/.cache/gpuenv"]:
        snapshot.add(root / name)
    snapshot.save(path)


def make(sandbox: Sandbox, index: Path, output: Path) -> None:
    root = sandbox.root
    for name in ["project", "package"]:
        shutil.copytree(FIXTURES / name, root / name, ignore=shutil.ignore_patterns("gpuenv.lock"))
    write_upstream(root / "upstream", sandbox.variables)
    upstream = Snapshot(root)
    upstream.add(root / "upstream")
    upstream.save(output / "upstream.jsonl")

    make_catalog(sandbox, index, output / "catalog")
    shutil.rmtree(sandbox.cache)
    # With this version, the update stands whatever catalog a later binary brings.
    shutil.copytree(output / "catalog", root / "catalog")
    (root / "catalog/catalog.toml").write_text('version = "1.99991231.0"\n')
    sandbox.run("GPUENV_CATALOG=../catalog gpuenv index update ../catalog")

    make_locks(sandbox, output)
    save_installed(sandbox, install(sandbox), output / "installed.jsonl")
    sandbox.run(f"gpuenv mirror {output}/mirror")
    (output / "json-keys.json").write_text(json.dumps(list(json_outputs(sandbox)), indent=1) + "\n")
    lines = "".join(f"{line}\n" for line in command_lines(sandbox))
    (output / "command-lines.txt").write_text(lines + NOT_IN_THE_HELP)


def main() -> None:
    gpuenv, index, output = (Path(argument).resolve() for argument in sys.argv[1:])
    output.mkdir()
    with tempfile.TemporaryDirectory() as root:
        make(Sandbox(Path(root).resolve(), gpuenv), index, output)


if __name__ == "__main__":
    main()
