"""Replicas of `bucle serve` on a PostgreSQL and an S3 server of their own, and a client that sits out their faults."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from stage import BUCLE, Json

STORE = str(Path(__file__).parent.parent / "scripts/store")
# Below the ports that the system hands out, so that none is taken while its server is down.
POSTGRES, S3, FIRST_REPLICA = 19_500, 19_510, 19_520
DATABASE = f"postgres://bucle@127.0.0.1:{POSTGRES}/postgres"
STORE_FLAGS = ["--database", DATABASE, "--storage", "s3://bucle/bench"]
ENV = {
    **os.environ,
    "AWS_ACCESS_KEY_ID": "bench",
    "AWS_SECRET_ACCESS_KEY": "key-of-the-bench",
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{S3}",
}


def patiently(attempt: Callable[[], Json]) -> Json:
    deadline = time.monotonic() + 180
    while True:
        try:
            return attempt()
        except (OSError, HTTPException, subprocess.CalledProcessError) as error:
            is_lasting = isinstance(error, urllib.error.HTTPError) and error.code not in (429, 503)
            if is_lasting or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def sql(statement: str) -> str:
    return subprocess.check_output(["psql", DATABASE, "-Atc", statement], text=True, stderr=subprocess.DEVNULL).strip()


class Process:
    def __init__(self, command: list[str], stop_signal: int, log: Path) -> None:
        self.command, self.stop_signal, self.log = command, stop_signal, log
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.child = subprocess.Popen(self.command, env=ENV, stdout=log, stderr=log)

    def stop(self) -> None:
        self.child.send_signal(self.stop_signal)
        self.child.wait()


class Cluster:
    def __init__(self, folder: Path, stack: contextlib.ExitStack, replicas: int, flags: list[str]) -> None:
        def start(name: str, command: list[str], stop_signal: int = signal.SIGKILL) -> Process:
            process = Process(command, stop_signal, Path(os.environ.get("LOGS", folder), f"{name}.log"))
            stack.callback(process.stop)
            return process

        self.postgres = start("postgres", [STORE, "postgres", f"{folder}/postgres", str(POSTGRES)], signal.SIGQUIT)
        self.storage = start("s3", [STORE, "s3", f"{folder}/s3", str(S3)])
        patiently(lambda: sql("SELECT 1"))
        patiently(lambda: urllib.request.urlopen(f"http://127.0.0.1:{S3}/status"))
        urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{S3 + 6}/buckets/bucle/", method="POST"))
        self.addresses = [f"127.0.0.1:{FIRST_REPLICA + number}" for number in range(replicas)]
        serve = [BUCLE, "serve", *STORE_FLAGS, *flags, "--listen"]
        self.replicas = [start(f"replica{number}", [*serve, address]) for number, address in enumerate(self.addresses)]
        for address in self.addresses:
            patiently(lambda address=address: urllib.request.urlopen(f"http://{address}/healthz"))  # type: ignore[misc]

    def tenant(self, name: str) -> str:
        command = [BUCLE, "tenant", "add", name, *STORE_FLAGS, "--max-queued", "10000"]
        return subprocess.check_output(command, env=ENV, text=True).strip()

    def call(self, token: str, path: str, body: Json = None, key: str = "") -> Json:
        """Asks any replica, and another if that one fails."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}", **({"Idempotency-Key": key} if key else {})}

        def attempt() -> Json:
            request = urllib.request.Request(f"http://{random.choice(self.addresses)}/v1/{path}", data, headers)
            return json.load(urllib.request.urlopen(request, timeout=10))

        return patiently(attempt)

    def runs(self, token: str) -> Iterator[Json]:
        page = self.call(token, "runs?limit=200")
        yield from page["runs"]
        while page["next"]:
            page = self.call(token, f"runs?limit=200&before={page['next']}")
            yield from page["runs"]


@contextlib.contextmanager
def cluster(replicas: int, *flags: str) -> Iterator[Cluster]:
    with TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        yield Cluster(Path(folder), stack, replicas, list(flags))
