#!/usr/bin/env python3
"""Checks that a first resolve of each package in the catalog downloads under 50 MB.

It needs Python 3.11, gpuenv on PATH, and the default index. Each resolve has an empty cache, and goes through a proxy
of its own on loopback, which counts the bytes that it receives. The index's own pages are left out of the limit, since
any resolver reads them, and some mirrors do not compress them. If `no_proxy` is set, the proxy reaches only the hosts
in it, which keeps source builds off all others.
"""

from __future__ import annotations

import argparse
import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import tomllib

INDEX = Path(__file__).resolve().parent.parent / "index"
LIMIT = 50_000_000
MACHINES = {"V100": "535", "H100": "595"}
REFUSED = 1


class Tunnel(BaseHTTPRequestHandler):
    server: CountingProxy

    def do_CONNECT(self) -> None:
        host, port = self.path.rsplit(":", 1)
        if "no_proxy" in os.environ and not urllib.request.proxy_bypass(host):
            self.send_error(403)
            return
        with socket.create_connection((host, int(port))) as upstream, suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            while True:
                source = select.select([upstream, self.connection], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data:
                    return
                if source is upstream:
                    self.server.sizes.append(len(data))
                    self.connection.sendall(data)
                else:
                    upstream.sendall(data)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


class CountingProxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.sizes: list[int] = []


def catalog_packages() -> list[str]:
    steps = tomllib.loads((INDEX / "scan.toml").read_text())["scan"]
    sources = tomllib.loads((INDEX / "sources.toml").read_text())
    return [name for step in steps for name in step["packages"].split()] + list(sources)


def resolve(package: str, gpu: str) -> tuple[subprocess.CompletedProcess[str], int, int]:
    """Returns the outcome, the bytes received, and the size of the index's pages as they are cached."""
    with tempfile.TemporaryDirectory() as folder, CountingProxy() as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        Path(folder, "gpuenv.toml").write_text(f'dependencies = ["{package}"]\n')
        variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        variables["http_proxy"] = variables["https_proxy"] = f"http://127.0.0.1:{proxy.server_port}"
        variables["GPUENV_PYTORCH_URL"] = "off"
        variables["GPUENV_CACHE_DIR"] = f"{folder}/cache"
        command = ["gpuenv", "resolve", "--gpu", gpu, "--driver", MACHINES[gpu]]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
        proxy.shutdown()
        pages = sum(path.stat().st_size for path in Path(folder).glob("cache/pages-v1/**/*") if path.is_file())
        return done, sum(proxy.sizes), pages


def check(package: str, gpu: str) -> bool:
    done, size, pages = resolve(package, gpu)
    outcome = {0: "locked", REFUSED: "refused"}.get(done.returncode)
    # No bytes at all would mean that the proxy was passed by.
    passed = outcome is not None and size > 0 and size - pages < LIMIT
    sizes = f"{size / 1e6:.1f} MB with {pages / 1e6:.1f} MB of pages"
    report = f"{'ok' if passed else 'FAILED':6} {package} for {gpu}: {sizes}, {outcome or 'error'}"
    print(report if passed else f"{report}\n{done.stderr.strip()}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these packages")
    parser.add_argument("--jobs", type=int, default=1, help="how many resolves to run at once")
    arguments = parser.parse_args()
    cases = [(package, gpu) for package in arguments.names or catalog_packages() for gpu in MACHINES]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda case: check(*case), cases))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
