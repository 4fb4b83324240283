#!/usr/bin/env python3
"""Finds the first release of a package that fails beside some pins, for a bound in index/partners.toml.

    scripts/measure_bound.py transformers torch==2.0.1 --gpu V100 --from 4.40

It bisects the releases, so it takes them to work up to some point and to fail from there on. Each is installed by
gpuenv, and tried with its code in loading.toml or with `--code`. It needs what check_loading.py does, and pip.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from dataclasses import replace

from check_loading import MACHINES, Outcome, Package, Result, install, probe, read_packages, run


def releases_from(name: str, oldest: str) -> list[str]:
    """Oldest first, from the first that starts with `oldest`."""
    listing = run([sys.executable, "-m", "pip", "index", "versions", name], ".").stdout
    releases = listing.partition("Available versions: ")[2].partition("\n")[0].split(", ")[::-1]
    for index, release in enumerate(releases):
        if f"{release}.".startswith(f"{oldest}."):
            return releases[index:]
    sys.exit(f"{name} has no release {oldest}")


def try_release(package: Package, release: str, gpu: str, folder: str) -> Result:
    pinned = replace(package, requirements=[*package.requirements, f"{package.name}=={release}"])
    os.mkdir(folder)
    result = install(pinned, gpu, folder) or probe(pinned, folder)
    shutil.rmtree(folder)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name")
    parser.add_argument("pins", nargs="*")
    parser.add_argument("--gpu", choices=list(MACHINES), default="V100")
    parser.add_argument("--from", dest="oldest", required=True, help="the oldest release to try")
    parser.add_argument("--code", help="Python that must run")
    arguments = parser.parse_args()
    name = arguments.name
    known = read_packages().get(name) or Package(name, [name], f"import {name.replace('-', '_')}", [], False)
    package = Package(name, known.requirements + arguments.pins, arguments.code or known.code, [], False)

    releases = releases_from(name, arguments.oldest)
    last_good, first_bad = -1, len(releases)
    with tempfile.TemporaryDirectory() as parent:
        while first_bad - last_good > 1:
            middle = (last_good + first_bad) // 2
            result = try_release(package, releases[middle], arguments.gpu, f"{parent}/project")
            cause = result.detail.strip().splitlines()[-1:] if result.outcome == Outcome.FAILED else []
            print(name, releases[middle], result.outcome.value, *cause, flush=True)
            if result.outcome == Outcome.PASSED:
                last_good = middle
            else:
                first_bad = middle
    good = releases[last_good] if last_good >= 0 else "none"
    bad = releases[first_bad] if first_bad < len(releases) else "none"
    print(f"{name}: the last that works is {good}, and the first that does not is {bad}")


if __name__ == "__main__":
    main()
