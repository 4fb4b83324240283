"""Tiny wheels and source archives."""

from __future__ import annotations

import gzip
import io
import subprocess
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

LINUX = "py3-none-manylinux1_x86_64"


@dataclass
class Archive:
    package: str
    file: str
    content: bytes


def wheel(spec: str, headers: str = "", files: dict[str, bytes] | None = None, tag: str = "py3-none-any") -> Archive:
    """`spec` is `name version`. In the paths of `files`, `{stem}` stands for `name-version`."""
    name, version = spec.split()
    module = name.replace("-", "_")
    stem = f"{module}-{version}"
    members = {f"{module}/__init__.py": f"__version__ = '{version}'\n".encode()}
    members.update({path.format(stem=stem): content for path, content in (files or {}).items()})
    members[f"{stem}.dist-info/METADATA"] = (
        f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{headers}".encode()
    )
    members[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n".encode()
    record = "".join(f"{path},,{len(content)}\n" for path, content in members.items())
    members[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return Archive(name, f"{stem}-{tag}.whl", buffer.getvalue())


def library(archs: str) -> bytes:
    """An ELF library with a made-up fatbin. `archs` is like `60 70 +70`, where `+` marks PTX."""
    source = f'.section .nv_fatbin,"a"; .long 0xba55ed50; .short 1, 16; .quad {len(archs.split()) * 128}\n'
    for arch in archs.split():
        kind = 1 if arch.startswith("+") else 2
        source += f".short {kind}, 0x101; .long 64; .quad 64; .long 0, 0; .short 0, 6\n"
        source += f".long {int(arch)}, 0, 0; .quad 0x11, 0, 0; .fill 64, 1, 7\n"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x.s").write_text(source)
        small = "-Wl,-z,noseparate-code,-z,norelro,-z,noexecstack,--build-id=none"
        subprocess.run(["cc", "-shared", "-nostdlib", "-s", small, "-o", "x.so", "x.s"], cwd=folder, check=True)
        return Path(folder, "x.so").read_bytes()


def torch(version: str, cuda: str | None, archs: str = "", headers: str = "") -> Archive:
    """With the record of its compiler flags, by which gpuenv probes it."""
    flags = ""
    for arch in archs.split():
        code = "compute" if arch.startswith("+") else "sm"
        flags += f"-gencode;arch=compute_{int(arch)},code={code}_{int(arch)};"
    files = {
        "torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n".encode(),
        "torch/include/ATen/cuda/CUDAConfig.h": f'#define NVCC_FLAGS_EXTRA "{flags}"\n'.encode(),
        "torch/share/cmake/Torch/TorchConfig.cmake": b'set(TORCH_CXX_FLAGS "-D_GLIBCXX_USE_CXX11_ABI=1")\n',
    }
    if cuda:
        files["torch/lib/libtorch_cuda.so"] = library(archs)
    return wheel(f"torch {version}", headers, files, LINUX)


def tar_gz(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            member.mode = 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0)


def pyproject(name: str, version_line: str) -> str:
    system = '[build-system]\nrequires = ["tiny-backend"]\nbuild-backend = "tiny_backend"\n'
    return f'{system}\n[project]\nname = "{name}"\n{version_line}\n'


def source_archive(name: str, files: dict[str, str]) -> Archive:
    stem = f"{name.replace('-', '_')}-1.0"
    return Archive(name, f"{stem}.tar.gz", tar_gz({f"{stem}/{path}": text for path, text in files.items()}))
