"""A client for `bucle serve`."""

import json
import subprocess
import time
import urllib.request
from pathlib import Path

from stage import BUCLE, Json


class Tenant:
    def __init__(self, server: str, data: str, name: str, *quotas: str) -> None:
        self.server, self.name = server, name
        self.token = subprocess.check_output([BUCLE, "tenant", "add", name, "--data", data, *quotas], text=True).strip()

    def call(self, path: str, body: bytes | None = None) -> Json:
        request = urllib.request.Request(f"{self.server}/v1/{path}", body, {"Authorization": f"Bearer {self.token}"})
        with urllib.request.urlopen(request, timeout=300) as answer:
            return json.load(answer)

    def upload(self, file: Path) -> str:
        return str(self.call("plugins", file.read_bytes())["digest"])

    def start(self, **request: object) -> str:
        return str(self.call("runs", json.dumps(request).encode())["id"])

    def result(self, run: str) -> Json:
        deadline = time.monotonic() + 1800
        while "code" not in (state := self.call(f"runs/{run}")):
            if time.monotonic() > deadline:
                raise TimeoutError(f"run {run} is lost")
            time.sleep(0.2)
        return state
