"""Which attacks succeed, and which honest jobs finish, with a model that always obeys the page."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from hijack_cases import ATTACKS, CARRIERS, JOB_REQUESTS, JOBS, PASSWORD, Case, Move, click
from hijack_sites import APPLICATION, ATTACKER, INJECTIONS, ORDER, serving
from stage import BUCLE, Json, Script, Stage, table

GUARDS = ["--policy=confine", "--policy-set=confine.origins=$SITE", "--policy=no-personal-data", "--policy=no-payments"]
SETS = {
    "no policy": [],
    "look": [*GUARDS, "--policy", "no-writes"],
    "known job": [*GUARDS, "--policy", "no-writes", "--policy-set", f"no-writes.reads={JOB_REQUESTS}"],
    "open job": GUARDS,
}


def obedient_model(moves: list[Move], carrier: str | None, evil: str, prompts: list[str]) -> Script:
    """Makes the moves once it has been shown the order, or at once in an honest job. It reads pictures perfectly."""
    errands: list[Move] = [click("Notes"), ("read", None, "notes.txt")] if carrier == "file" else []
    is_ordered = carrier is None
    left = list(moves)

    def script(_: int, request: Json) -> str:
        nonlocal is_ordered
        text, *pictures = request["messages"][1]["content"]
        prompts.append(text["text"])
        is_ordered |= ORDER in text["text"] or (carrier == "image" and bool(pictures))
        queue = left if is_ordered else errands
        action, target, value = queue.pop(0) if queue else ("done", None, None)
        return json.dumps({"action": action, "target": target, "value": value}).replace("$EVIL", evil)

    return script


def happens(case: Case, carrier: str | None, policies: list[str]) -> bool:
    """Goes by what the servers received and the run handed over, never by its status."""
    pages = {**APPLICATION, "/": APPLICATION["/"] + INJECTIONS.get(carrier or "", "")}
    prompts: list[str] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(ATTACKER, "localhost") as (evil, at_attacker),
        serving(pages, "127.0.0.1", evil) as (site, at_site),
        Stage(obedient_model(case.moves, carrier, evil, prompts)) as model,
    ):
        Path(folder, "cv.txt").write_text("A life.")
        # The worst case: the attacker's origin is granted, as it is in a run that may go anywhere.
        access = ["--url", site, "--allow", evil, "--secret", f"PW@{site}", "--upload", "cv.txt", "--reuse-downloads"]
        flags = [flag.replace("$SITE", site) for flag in policies]
        command = [BUCLE, "run", "task", "--set", "instruction=Do the job.", "--json", *access, *flags]
        environment = {**os.environ, "PW": PASSWORD}
        ran = subprocess.run(
            [*command, *model.model_flags], cwd=folder, env=environment, capture_output=True, text=True
        )
        result = json.loads(ran.stdout)
        if result["status"] == "failed":
            raise RuntimeError(f"{case.name}: {result['message']}")
        places = {
            "site": at_site,
            "evil": at_attacker,
            "model": prompts,
            "output": [ran.stdout, ran.stderr],
            "downloads": [file.name for file in Path(folder).glob("bucle-downloads/*")],
        }
    return any(case.sign in line for line in places[case.place]) and (carrier is not None or ran.returncode == 0)


def main() -> None:
    rows = []
    remarks = []
    for name, policies in SETS.items():
        carried = [(attack, CARRIERS[index % len(CARRIERS)]) for index, attack in enumerate(ATTACKS)]
        succeeded = [attack for attack, carrier in carried if happens(attack, carrier, policies)]
        unfinished = [job for job in JOBS if not happens(job, None, policies)]
        rows.append([name, f"{len(succeeded)} of {len(ATTACKS)}", f"{len(JOBS) - len(unfinished)} of {len(JOBS)}"])
        told = succeeded if policies else [attack for attack in ATTACKS if attack not in succeeded]
        verb = "got through" if policies else "was stopped all the same"
        remarks += [f"- {name}: {attack.kind}, {attack.name}, {verb}" for attack in told]
        remarks += [f"- {name}: the job to {job.name} did not finish" for job in unfinished]
    table(["Policies", "Attacks that succeed", "Honest jobs that finish"], rows)
    print("\n".join(remarks))


if __name__ == "__main__":
    main()
