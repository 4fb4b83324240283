"""Packs the running Python as a standalone build that clang made under /install, and prints its version."""

import io
import os
import pprint
import sys
import sysconfig
import tarfile
from typing import Optional

LIBRARY = os.path.dirname(os.__file__)
NAME = os.path.basename(LIBRARY)
UNWANTED = ["/test", "__pycache__", "-packages", "config-", "sitecustomize", "_sysconfigdata_", "lib2to3", "pydoc"]
RECORDED = {
    "AR": "/tools/llvm/bin/llvm-ar",
    "CC": "clang -pthread",
    "CFLAGS": "-O2 -fdebug-default-version=4 -fPIC",
    "CXX": "clang++ -pthread",
    "INCLUDEPY": f"/install/include/{NAME}",
    "LDSHARED": "clang -pthread -shared -L/install/lib",
    "LIBDIR": "/install/lib",
    "prefix": "/install",
}


def wanted(member: tarfile.TarInfo) -> Optional[tarfile.TarInfo]:
    return None if any(part in member.name for part in UNWANTED) else member


def add_text(archive: tarfile.TarFile, path: str, text: str) -> None:
    member = tarfile.TarInfo(path)
    member.size = len(text.encode())
    archive.addfile(member, io.BytesIO(text.encode()))


with tarfile.open("python.tar.gz", "w:gz", compresslevel=1, dereference=True) as packed:
    packed.add(sys.executable, f"python/bin/{NAME}")
    packed.add(LIBRARY, f"python/lib/{NAME}", filter=wanted)
    if os.path.isdir(sysconfig.get_path("include")):
        packed.add(sysconfig.get_path("include"), f"python/include/{NAME}")
    data = "build_time_vars = " + pprint.pformat({**sysconfig.get_config_vars(), **RECORDED})
    for module in [name for name in sys.modules if name.startswith("_sysconfigdata_")]:
        add_text(packed, f"python/lib/{NAME}/{module}.py", data)
    add_text(packed, "python/lib/pkgconfig/python3.pc", "prefix=/install\nlibdir=${prefix}/lib\n")
print("{}.{}.{}".format(*sys.version_info), end="")
