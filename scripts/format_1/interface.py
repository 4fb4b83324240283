"""What a gpuenv binary offers: its command lines, and the keys of its JSON output."""

from __future__ import annotations

import json
import re
from typing import Iterator

from sandbox import Sandbox

# A valid value for each placeholder in the help. Any word does for the others.
VALUES = {
    "DEPTH": "1",
    "DRIVER": "570.86.15",
    "FORMAT": "pylock",
    "GLIBC": "2.17",
    "PLATFORM": "linux-x86_64",
    "PYTHON": "3.12",
    "SECONDS": "1",
    "VARIANT": "cu126",
}
OPTION = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)(?: (\[?)<(\w+)>)?", re.MULTILINE)

# Hidden aliases, named values, arguments, and flags that may be repeated.
NOT_IN_THE_HELP = """\
install --compile
export --format requirements
export --format pylock.toml
export --format requirements.txt
export --format PYLOCK
completions bash
completions elvish
completions fish
completions powershell
completions zsh
init torch jax -r word -r word
add torch jax
remove torch jax
resolve --upgrade torch jax
resolve --gpu a100 --gpu v100
resolve --platform linux-aarch64
resolve --platform macos-arm64
resolve --python '>=3.10'
resolve --driver 570
resolve -v -v
install --group word --group word --extra word --extra word
inspect torch==2.7.1
matrix torch
why torch
mirror word torch jax --python 3.11 --python 3.12
mirror word torch --variant cpu,nightly --variant nightly/cu126
index scan torch jax --platform linux-x86_64 --platform linux-aarch64
index update word
python install 3.11 3.12
"""


def fake_command(name: str, *lines: str) -> str:
    """Shell commands that put a program on PATH, which prints these lines."""
    echoes = "".join(f'\\necho "{line}"' for line in lines)
    return f"printf '#!/bin/sh{echoes}' >../bin/{name} && chmod +x ../bin/{name}"


FAKE_SINFO = fake_command("sinfo", "main|gpu:a100:4")
FAKE_SMI = fake_command("nvidia-smi", "name, driver_version, compute_cap", *["Tesla V100, 535.54.03, 7.0"] * 2)

# They run one after another, in the project whose environment is installed.
JSON_COMMANDS = f"""\
gpuenv resolve --json --locked
gpuenv install --json --target cluster --extra new
gpuenv install --json --target ci --dry-run
gpuenv install --json --target cluster --extra old
gpuenv tree --json
gpuenv why --json torch --target cluster
gpuenv export --json --format requirements --target cluster
gpuenv inspect --json torch==2.9.0 --gpu a100 --driver 580 --scan
gpuenv inspect --json fastops==1.0 --gpu k40 --driver 470
gpuenv inspect --json torch --env .venv --gpu v100 --driver 535
gpuenv matrix --json torch --gpu v100 --driver 535
gpuenv detect --json --gpu a100 --driver 570.86.15
{FAKE_SINFO} && gpuenv detect --json --slurm
gpuenv doctor --json --env .venv --gpu k40 --driver 470 --report
gpuenv mirror --json ../new-mirror
gpuenv index scan --json fastops -o ../new-catalog
gpuenv index update --json ../new-catalog/builds/fastops.toml
gpuenv python install --json 3.7
gpuenv python list --json
gpuenv completions --json bash
gpuenv remove --json --target legacy
gpuenv -C ../package add --json tabular
gpuenv -C ../package remove --json tabular
mkdir ../new && echo 'torch==1.9.0+cu111' >../new/pins.txt && gpuenv -C ../new init --json -r pins.txt
gpuenv cache dir --json
gpuenv cache verify --json
gpuenv cache prune --json
gpuenv run --json --target ci true
gpuenv resolve --json --no-such-flag
{FAKE_SMI} && CUDA_VISIBLE_DEVICES=0 gpuenv detect --json
gpuenv doctor --json --env .venv --run
"""


def command_lines(sandbox: Sandbox, command: str = "") -> Iterator[str]:
    """A line for the command, for each spelling of each of its flags, and so on for its subcommands."""
    text = sandbox.run(f"gpuenv {command} --help")
    if command:
        yield command
    for short, long, is_optional, placeholder in OPTION.findall(text):
        for flag in filter(None, [long, short]):
            if placeholder:
                yield f"{command} {flag} {VALUES.get(placeholder, 'word')}".strip()
            if is_optional or not placeholder:
                yield f"{command} {flag}".strip()
    listing = re.search(r"^Commands:\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL)
    if listing:
        names = re.findall(r"^  (\w+)", listing[1], re.MULTILINE) + re.findall(r"\[alias\w*: (\w+)\]", listing[1])
        for name in names:
            if name != "help":
                yield from command_lines(sandbox, f"{command} {name}".strip())


def json_keys(value: object, path: str = "") -> Iterator[str]:
    """Like `.targets[].name: string`. A null has no type."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from json_keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from json_keys(inner, f"{path}[]")
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
    if path:
        yield path if value is None else f"{path}: {kinds[type(value)]}"


def json_outputs(sandbox: Sandbox) -> Iterator[dict[str, object]]:
    for script in JSON_COMMANDS.splitlines():
        done = sandbox.attempt(script)
        yield {"run": script, "exit": done.returncode, "keys": sorted(set(json_keys(json.loads(done.stdout))))}
