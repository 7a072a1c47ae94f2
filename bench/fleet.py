"""One worker against three, with one slot each and a model that takes two seconds."""

import secrets
import socket
import tempfile
import time
from contextlib import ExitStack

from load import script
from stage import BUCLE, Stage, running, table
from tenants import Tenant

RUNS_PER_WORKER = 6


def main() -> None:
    with ExitStack() as stack:
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = str(spare.getsockname()[1])
        stage, data = stack.enter_context(Stage(script, delay=2)), stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(
            running(["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port], "Server:")
        )
        env = {"BUCLE_WORKER_TOKEN": secrets.token_hex(16)}
        shared = ["--temporal", f"127.0.0.1:{port}", "--allow-private", stage.url, *stage.model_flags]
        serve = [BUCLE, "serve", "--data", data, "--listen", "127.0.0.1:0", *shared]
        _, url = stack.enter_context(running(serve, "listening on ", env))
        tenant, rows, rates = Tenant(url, data, "tenant", "--max-running", "8"), [], []

        def perform(count: int) -> None:
            runs = [
                tenant.start(goal="task", url=f"{stage.url}/echo?name=run", settings={"instruction": "Go."})
                for _ in range(count)
            ]
            if any(tenant.result(run)["code"] != "done" for run in runs):
                raise RuntimeError("a run failed")

        for workers, added in [(1, 1), (3, 2)]:
            for _ in range(added):
                stack.enter_context(
                    running([BUCLE, "worker", "--server", url, "--slots", "1", *shared], "working", env)
                )
            # Starts the browsers and fills the caches.
            perform(workers)
            count, started = workers * RUNS_PER_WORKER, time.monotonic()
            perform(count)
            rates.append(60 * count / (time.monotonic() - started))
            rows.append([workers, count, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.2f}"])
    table(["Workers", "Runs", "Runs per minute", "Ratio"], rows)


if __name__ == "__main__":
    main()
