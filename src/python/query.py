"""Prints what gpuenv needs to know of the interpreter that runs this, as JSON. It must run on Python 3.6."""

import glob
import json
import os
import sys
import sysconfig


def bundled_pip() -> str:
    """The pip wheel that ensurepip would install. Debian keeps it in a folder of its own."""
    folders = [
        os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled"),
        sysconfig.get_config_var("WHEEL_PKG_DIR") or "",
    ]
    wheels = [
        wheel for folder in folders if folder for wheel in glob.glob(os.path.join(glob.escape(folder), "pip-*.whl"))
    ]
    return wheels[0] if wheels else ""


def base_executable() -> str:
    """The interpreter itself, also when this is a virtual environment's copy of it."""
    real = os.path.realpath(sys.executable)
    if not os.path.exists(os.path.join(os.path.dirname(os.path.dirname(real)), "pyvenv.cfg")):
        return real
    return os.path.realpath(os.path.join(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info)))


print(
    json.dumps(
        {
            "executable": base_executable(),
            "version": "{}.{}.{}".format(*sys.version_info),
            "usual": sys.implementation.name == "cpython"
            and not sysconfig.get_config_var("Py_GIL_DISABLED")
            and sys.maxsize > 2**32,
            "pip": bundled_pip() or None,
        }
    )
)
