"""Replicas under faults, and the control plane alone: replicas.py [faults [RUNS] | throughput | lists]."""

import itertools
import random
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from cluster import Cluster, cluster, patiently, sql
from load import PROBE
from stage import Json, Stage, table

TENANTS = 4
# A run on this browser is recorded, and fails at once.
NO_BROWSER = [
    "--browser",
    "ws://127.0.0.1:19599",
    "--allow-remote-browser",
    "--allow-private",
    "http://127.0.0.1:19599",
]
NOWHERE = "http://127.0.0.1:19599/"


def wait_until_idle() -> None:
    unfinished = "SELECT count(*) FROM runs WHERE status = 'open' AND schedule IS NULL"
    while patiently(lambda: sql(unfinished)) != "0":
        time.sleep(0.5)


def cause_faults(servers: Cluster, is_over: threading.Event, caused: Counter[str]) -> None:
    chance = random.Random(1)
    for fault in itertools.cycle(["kill", "freeze", "kill", "PostgreSQL", "kill", "storage"]):
        if is_over.wait(chance.uniform(10, 20)):
            return
        victim = {"PostgreSQL": servers.postgres, "storage": servers.storage}.get(
            fault, chance.choice(servers.replicas)
        )
        if fault == "freeze":
            victim.child.send_signal(signal.SIGSTOP)
            time.sleep(22)
            victim.child.send_signal(signal.SIGCONT)
        else:
            victim.stop()
            time.sleep(2)
            victim.start()
        caused[fault] += 1


def under_faults(count: int) -> bool:
    with Stage(lambda *_: "") as stage, cluster(3, "--slots=3", "--allow-private", stage.url) as servers:
        tokens = [servers.tenant(f"tenant{number}") for number in range(TENANTS + 1)]
        [probe] = {servers.call(token, "plugins", PROBE.read_bytes())["digest"] for token in tokens}
        planner = tokens.pop()

        def job(name: str) -> dict[str, object]:
            return {"goal": probe, "url": f"{stage.url}/echo?name={name}", "settings": {"script": [["click", "a"]]}}

        def submit(number: int) -> str:
            request = {**job(f"run{number}"), "screenshots": number % 10 == 0}
            return str(servers.call(tokens[number % TENANTS], "runs", request, key=str(number))["id"])

        for _ in range(3):
            servers.call(planner, "schedules", {"cron": "* * * * *", "timezone": "UTC", "run": job("planned")})
        began, is_over, caused = time.time(), threading.Event(), Counter[str]()
        faults = threading.Thread(target=cause_faults, args=(servers, is_over, caused))
        faults.start()
        try:
            with ThreadPoolExecutor(4) as pool:
                accepted = list(pool.map(submit, range(count)))
            wait_until_idle()
        finally:
            is_over.set()
            faults.join()
        ended = time.time()
        time.sleep(3)
        listed = {run["id"]: (owner, run) for owner, token in enumerate(tokens) for run in servers.runs(token)}
        fired = Counter((run["schedule"], run["created_at"][:16]) for run in servers.runs(planner))
        clicks = Counter(stage.visits)
    found = Counter[str]()
    for number, run_id in enumerate(accepted):
        owner, run = listed.pop(run_id, (-1, dict[str, Json]()))
        clicked = clicks[f"/echo?name=run{number}-2"]
        found[run.get("code", "lost")] += 1
        found["clicked twice"] += clicked > 1
        is_own = owner == number % TENANTS and run["url"].endswith(f"=run{number}")
        found["crossed"] += bool(run) and not is_own
        is_right = clicked == 1 and run["final_url"].endswith(f"=run{number}-2") if run.get("code") == "done" else True
        found["done, and not so"] += not is_right
    found["queued twice"] = len(listed)
    minutes = range(int(began // 60) + 1, int(ended // 60) + 1)
    stamps = {time.strftime("%Y-%m-%dT%H:%M", time.gmtime(minute * 60)) for minute in minutes}
    found["moments"] = 3 * len(stamps)
    found["moments that fired"] = sum(stamp in stamps for _, stamp in fired)
    found["moments that fired twice"] = sum(times > 1 for times in fired.values())
    faulty = ["lost", "clicked twice", "crossed", "done, and not so", "queued twice", "moments that fired twice"]
    table(["Of", "Count"], [["runs", count], *([name, found[name]] for name in dict.fromkeys([*found, *faulty]))])
    print(f"It took {ended - began:.0f} s, with these faults: {dict(caused)}")
    return not any(found[name] for name in faulty)


def throughput(replicas: int, count: int = 2000) -> list[object]:
    with cluster(replicas, *NO_BROWSER) as servers, ThreadPoolExecutor(8) as pool:
        tokens = [servers.tenant(f"tenant{number}") for number in range(8)]

        def submit(number: int) -> None:
            servers.call(tokens[number % 8], "runs", {"goal": "first-author", "url": NOWHERE})

        list(pool.map(submit, range(40)))
        wait_until_idle()
        began = time.monotonic()
        list(pool.map(submit, range(count)))
        wait_until_idle()
        rate = count / (time.monotonic() - began)
        assert sql("SELECT DISTINCT code FROM runs") == "browser"
        return [replicas, count, f"{rate:.0f}"]


def lists() -> None:
    with cluster(1, *NO_BROWSER) as servers:
        token = servers.tenant("tenant")
        oldest = servers.call(token, "runs", {"goal": "first-author", "url": NOWHERE})["id"]
        wait_until_idle()
        sql("""INSERT INTO runs (id, tenant, request_hash, state, status, goal, words, row_bytes, job, outcome,
            is_expired)
            SELECT md5(n::text), tenant, '', state, CASE WHEN n % 1000 = 0 THEN 'stopped' ELSE 'done' END, 'task',
            'add the customer firm ' || n, row_bytes, job, outcome, 1 FROM runs, generate_series(1, 1000000) AS n""")
        sql("VACUUM ANALYZE")

        def milliseconds(query: str) -> float:
            began = time.monotonic()
            servers.call(token, f"runs?{query}")
            return 1000 * (time.monotonic() - began)

        queries = {
            "the newest 50": "",
            "the last page": f"before={oldest}",
            "a status that one in 1,000 has": "status=stopped",
            "a goal that only the oldest has": "goal=first-author",
            "a word that all have": "q=customer",
            "a word that none has": "q=supplier",
        }
        medians = [
            [name, f"{statistics.median(map(milliseconds, [query] * 9)):.0f}"] for name, query in queries.items()
        ]
        table(["Among a million runs", "Median, ms"], medians)


def main() -> None:
    parts = sys.argv[1:2] or ["faults", "throughput", "lists"]
    if "throughput" in parts:
        table(["Replicas", "Runs", "Runs per second"], [throughput(1), throughput(3)])
    if "lists" in parts:
        lists()
    if "faults" in parts and not under_faults(int(sys.argv[2]) if sys.argv[2:] else 5000):
        sys.exit(1)


if __name__ == "__main__":
    main()
