"""Many tenants on one server: load.py [RUNS]. Two shorter rounds follow, without and with a hostile tenant."""

import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from stage import BUCLE, Json, Stage, memory, running, table
from tenants import Tenant

SLOTS, TENANTS = 16, 8
PROBE = Path(__file__).parent.parent / "plugins/target/wasm32-unknown-unknown/release/probe_goal.wasm"


def script(_: int, request: Json) -> str:
    """Clicks once, then reports the page's title, which names the tenant and the run."""
    title = request["messages"][1]["content"][0]["text"].split("Title: ")[1].split("\n")[0]
    return json.dumps({"action": "done" if title.endswith("-2") else "click", "target": "Next", "value": title})


def serve_all(stage: Stage, tenants: list[Tenant], count: int, server: int) -> list[object]:
    started, processor, runs = time.monotonic(), sum(psutil.Process(server).cpu_times()[:2]), []
    for number in range(count):
        tenant = tenants[number % len(tenants)]
        name = f"{tenant.name}.{number}.run"
        runs.append(
            (
                tenant,
                name,
                tenant.start(goal="task", url=f"{stage.url}/echo?name={name}", settings={"instruction": "Go."}),
            )
        )
    wrong, readings = 0, []
    for number, (tenant, name, run) in enumerate(runs):
        wrong += tenant.result(run)["output"] != f"{name}-2"
        if number in (count // 5, count // 2, count * 9 // 10):
            readings.append((memory(server), memory(server, browsers=True)))
    rate = count / (time.monotonic() - started)
    processor = sum(psutil.Process(server).cpu_times()[:2]) - processor
    own, browsers = (", ".join(f"{megabytes:.0f}" for megabytes in column) for column in zip(*readings, strict=True))
    return [count, wrong, f"{rate:.2f}", f"{1000 * processor / count:.0f}", own, browsers]


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    with Stage(script) as stage, tempfile.TemporaryDirectory() as data:
        command = [BUCLE, "serve", "--data", data, "--listen", "127.0.0.1:0", "--slots", str(SLOTS)]
        with running([*command, "--allow-private", stage.url, *stage.model_flags], "listening on ") as (server, url):
            tenants = [Tenant(url, data, f"tenant{number}") for number in range(TENANTS)]
            tenants[0].call("plugins")
            calm = serve_all(stage, tenants, count, server)
            stored = sum(tenant.call("tenant")["stored_bytes"] for tenant in tenants)

            hostile, attacks = tenants.pop(), []
            probe = hostile.upload(PROBE)
            alone = serve_all(stage, tenants, count // 4, server)
            for _ in range(count // 10):
                for path, steps in [("/", ["spin", 2**32 - 1]), ("/", ["allocate", 120 << 20]), ("/frozen", ["page"])]:
                    attacks.append(hostile.start(goal=probe, url=stage.url + path, settings={"script": [steps] * 5}))
            attacked = serve_all(stage, tenants, count // 4, server)
            states = [hostile.call(f"runs/{run}") for run in attacks]
    headings = ["Round", "Runs", "Lost, failed or crossed", "Runs per second", "Server's processor time per run, ms"]
    headings += ["Server's MB at 20%, 50%, 90%", "Browsers' MB"]
    table(headings, [["8 tenants", *calm], ["7 tenants", *alone], ["7, beside a hostile one", *attacked]])
    print("The hostile tenant's runs:", dict(Counter(state.get("message") or state["status"] for state in states)))
    print(f"A run stores {stored / count / 1000:.0f} kB.")
    sys.exit(bool(calm[1] or alone[1] or attacked[1]))


if __name__ == "__main__":
    main()
