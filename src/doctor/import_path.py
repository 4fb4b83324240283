"""Prints the version and the import path that the interpreter named by the argument would have, as JSON.

It is run with -I -S, and does what `site` would, short of running anything: the `import` lines of .pth files,
sitecustomize and usercustomize are all left out. It must run on Python 3.6.
"""

import json
import os
import site
import sys
from typing import List, Optional


def read_lines(path: str) -> List[str]:
    """Nothing for a folder, or for a named pipe, which would never end."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return []
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return [line.rstrip() for line in file]


def venv_config(executable: str) -> Optional[str]:
    folder = os.path.dirname(executable)
    candidates = [os.path.join(parent, "pyvenv.cfg") for parent in (folder, os.path.dirname(folder))]
    return next(filter(os.path.isfile, candidates), None)


def sees_system_packages(config: str) -> bool:
    for line in read_lines(config):
        key, _, value = line.lower().partition("=")
        if key.strip() == "include-system-site-packages":
            return value.strip() == "true"
    return True


def site_folders() -> List[str]:
    folders = []
    # The argument may be a wrapper, which starts the Python of some venv.
    for executable in (sys.argv[1], sys.executable):
        config = venv_config(executable)
        if config:
            # Debian's `site` names other folders for a venv, which it knows by these.
            sys.prefix = sys.exec_prefix = os.path.dirname(os.path.dirname(executable))
            folders = site.getsitepackages([sys.prefix])
            if not sees_system_packages(config):
                return folders
            break
    if not os.environ.get("PYTHONNOUSERSITE"):
        folders.append(site.getusersitepackages())
    return folders + site.getsitepackages([sys.base_prefix, sys.base_exec_prefix])


def added_by_pth_files(folder: str) -> List[str]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    return [
        os.path.join(folder, line)
        for name in names
        if name.endswith(".pth") and not name.startswith(".")
        for line in read_lines(os.path.join(folder, name))
        if line and not line.startswith(("#", "import ", "import\t"))
    ]


entries = list(sys.path)
for site_folder in site_folders():
    entries += [site_folder, *added_by_pth_files(site_folder)]
# A name that is not UTF-8 has no form in JSON.
entries = [entry.encode(errors="replace").decode() for entry in entries]
print(json.dumps(["{}.{}".format(*sys.version_info), entries]))
