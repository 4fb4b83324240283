"""Prints where an interpreter that is in no venv keeps the packages that pip installs, as JSON. It must run on 3.6."""

import json
import os
import site
import sys
import sysconfig

packages = sysconfig.get_path("purelib")
# Before 3.10, Debian told only distutils and `site` of its own folders.
if packages not in site.getsitepackages():
    packages = site.getsitepackages()[0]
marker = os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
print(json.dumps({"executable": sys.executable, "site": packages, "marker": marker}))
