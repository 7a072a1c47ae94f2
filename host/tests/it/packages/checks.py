"""The Python client, on this machine or, with BUCLE_URL, on a server. Its arguments are the site and the model."""

import os
import sys

import pandas
import pydantic
from bucle_client import BucleError, Local, Server

site, model = sys.argv[1:]
server = os.environ.get("BUCLE_URL")
bucle = Server(server, os.environ["BUCLE_TOKEN"]) if server else Local(["--model-url", model], results="checks.jsonl")
job = {
    "goal": "task",
    "url": site,
    "settings": {"instruction": "Add {{name}} in {{city}}."},
    "recipe": "add.json",
    "policies": ["ask-first"],
    "limits": {"max_model_calls": 0},
}


def raised(kind, work):
    try:
        work()
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind}")


frame = pandas.DataFrame({"name": ["-Cý", "Di", "Ed"], "city": [4711, None, 0.00001]})
events = []
rows = bucle.batch(frame, jobs=2, on_event=events.append, approve=lambda asked, row: "Di" not in asked["why"], **job)
assert [row.state for row in rows] == ["done", "not-done", "done"], rows
assert rows[0].result.writes[0]["carries"] == {"name": "-Cý", "city": "4711"}, rows
assert {event.row for event in events if event.kind == "proposal"} == {1, 2, 3}
assert "no answer" in raised(BucleError, lambda: rows[1].result.output)
asked_rows = []
again = bucle.batch(frame, approve=lambda asked, row: not asked_rows.append(row), **job)
assert [row.state for row in again] == (["skipped", "done", "skipped"] if server else ["done"] * 3), again
assert asked_rows == [2]

raised(ZeroDivisionError, lambda: bucle.run(parameters={"name": "No", "city": "x"}, approve=lambda *_: 1 / 0, **job))
rehearsal = bucle.batch([*frame.to_dict("records"), {"name": "No"}], **{**job, "policies": []}, rehearse=True)
assert rehearsal[3].state == "rehearsed", rehearsal
if not server:
    # The example has entered this row.
    reworded = {**job, "settings": {"instruction": "Please add {{name}} in {{city}}."}}
    assert "another goal" in raised(BucleError, lambda: Local().batch([{"name": "Ada", "city": "Oslo"}], **reworded))


class Tea(pydantic.BaseModel):
    name: str
    price: float


settings = {"item": "li", "fields": {"name": "b", "price": "i"}}
result = bucle.run(goal="extract", url=f"{site}/teas", settings=settings, record=Tea, save_permit=True)
assert result.records == [Tea(name="Assam", price=4.2), Tea(name="Ceylon", price=5.1)], result
assert result.outcome["permit"]["origins"] == [site]
result = bucle.run(goal="task", url=f"{site}/teas", settings={"instruction": "Name the cheapest."}, output=Tea)
assert result.output.price == 4.2, result
raised(BucleError, lambda: bucle.run(goal="tsak", url=site))
assert "dictionaries" in raised(TypeError, lambda: bucle.batch(["Ada"], **job))
