"""A folder with its own home, in which gpuenv reaches nothing but a loopback proxy."""

from __future__ import annotations

import os
import subprocess
import threading
import zlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

PYTHON = Path("/usr/bin/python3")
# Without a template and a reflog, a repository holds no path.
GIT_CONFIG = """
[url "file://{root}/upstream/git/"]
insteadOf = https://reader:open@git.example.org/
[user]
name = Fixture
email = fixture@example.org
[init]
templateDir =
[core]
logAllRefUpdates = false
"""


class Proxy(SimpleHTTPRequestHandler):
    """Serves one folder for every host. Its ETags are those of the tests' server, since cache keys depend on them."""

    def do_GET(self) -> None:
        path = Path(self.directory + unquote(urlsplit(self.path).path))
        if path.is_dir():
            path /= "index.html"
        if not path.is_file():
            self.send_error(404)
            return
        whole = body = path.read_bytes()
        if "Range" in self.headers:
            first, last = self.headers["Range"][len("bytes=") :].split("-")
            body = whole[int(first) : int(last or len(whole)) + 1]
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{int(first) + len(body) - 1}/{len(whole)}")
        else:
            self.send_response(200)
        self.send_header("ETag", f'"{zlib.crc32(whole):x}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Sandbox:
    def __init__(self, root: Path, gpuenv: Path) -> None:
        self.root = root
        self.cache = root / "home/.cache/gpuenv"
        for name in ["home", "bin", "system"]:
            (root / name).mkdir()
        (root / "bin/gpuenv").symlink_to(gpuenv)
        (root / "bin/python3").symlink_to(PYTHON)
        (root / "home/.gitconfig").write_text(GIT_CONFIG.format(root=root))
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Proxy, directory=str(root / "upstream/www")))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        self.variables = {
            "PATH": f"{root}/bin:{os.defpath}",
            "HOME": f"{root}/home",
            "http_proxy": proxy,
            "https_proxy": proxy,
            "FILES_TOKEN": "open",
            "GIT_ALLOW_PROTOCOL": "file",
            "GPUENV_INDEX_URL": "http://index.example.org/simple",
            "GPUENV_PYTORCH_URL": "http://pytorch.example.org/whl",
            "GPUENV_PYTHON_MIRROR": "http://python.example.org/python",
            "GPUENV_SYSROOT": f"{root}/system",
            "PIP_CONFIG_FILE": os.devnull,
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def attempt(self, script: str) -> subprocess.CompletedProcess[str]:
        """Runs shell commands in the project's folder."""
        print("$", script, flush=True)
        command = ["bash", "-c", script]
        return subprocess.run(command, cwd=self.root / "project", env=self.variables, stdout=subprocess.PIPE, text=True)

    def run(self, script: str) -> str:
        done = self.attempt(script)
        done.check_returncode()
        return done.stdout
