"""Directus: a Vue application over a JSON API, which draws its own lists, boxes and drawers."""

import json
import os
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stage import Json

from . import PASSWORD, WAIT, Job, Record, free_port, listening, one_by_one, query, reply, row

TOOLS = Path(os.environ.get("TOOLS", ""))
PROGRAM = [TOOLS / "node22/bin/node", TOOLS / "directus/node_modules/@directus/api/dist/cli/run.js"]
TOKEN = "for-the-benchmark-only"
FIRMS = ["Acme", "Acme Ltd", "Berg & Sons", "Café Zoë", "Delta", "Echo 1", "Echo 12", "O'Neil", "Straßenbau", "Vik"]
SIGN_IN = (
    "/admin/login",
    [WAIT, reply(("type", "Email", "ann@example.com"), ("type", "Password", "{{PW}}"), ("press", None, "Enter")), WAIT],
)


def field(name: str, kind: str, interface: str, **meta: object) -> Json:
    return {"field": name, "type": kind, "meta": {"interface": interface, **meta}, "schema": {}}


def fill(origin: str) -> None:
    def post(path: str, body: object) -> None:
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(origin + path, json.dumps(body).encode(), headers)).close()

    key = {
        **field("id", "integer", "input", hidden=True),
        "schema": {"is_primary_key": True, "has_auto_increment": True},
    }
    tiers = {"choices": [{"text": tier, "value": tier.lower()} for tier in ["Gold", "Gold Plus", "Silver", "Basic"]]}
    collections = {
        "customers": [
            {**field("name", "string", "input", required=True), "schema": {"is_unique": True}},
            field("city", "string", "input"),
            field("tier", "string", "select-dropdown", options=tiers),
            field("credit", "integer", "input"),
            field("newsletter", "boolean", "boolean"),
        ],
        "orders": [
            field("reference", "string", "input", required=True),
            field("customer", "integer", "select-dropdown-m2o", special=["m2o"], options={"template": "{{name}}"}),
            field("amount", "float", "input"),
        ],
    }
    for name, fields in collections.items():
        post("/collections", {"collection": name, "schema": {}, "meta": {}, "fields": [key, *fields]})
    post("/relations", {"collection": "orders", "field": "customer", "related_collection": "customers"})
    post("/items/customers", [{"name": name, "city": "Oslo", "tier": "basic"} for name in FIRMS])


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    port = free_port()
    env = {
        "HOME": str(folder),
        "HOST": "127.0.0.1",
        "PORT": str(port),
        "SECRET": TOKEN,
        "DB_CLIENT": "sqlite3",
        "DB_FILENAME": str(folder / "data.db"),
        "ADMIN_EMAIL": "ann@example.com",
        "ADMIN_PASSWORD": PASSWORD,
        "ADMIN_TOKEN": TOKEN,
        "PROJECT_OWNER": "ann@example.com",
        "TELEMETRY": "false",
        "PRESSURE_LIMITER_ENABLED": "false",
    }
    (folder / "package.json").write_text("{}")
    subprocess.run([*PROGRAM, "bootstrap"], cwd=folder, env=env, check=True, input=b"", capture_output=True)
    with listening([*PROGRAM, "start"], port, folder, env) as origin:
        fill(origin)
        yield origin


def customers(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, "SELECT name, city, tier, credit, coalesce(newsletter, 0) FROM customers")


def orders(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, "SELECT reference, (SELECT name FROM customers WHERE id = customer), amount FROM orders")


SAVE = ("click", '[] button "check"')
JOBS = [
    Job(
        "add customers",
        "/admin/content/customers",
        "Add the customer {{name}} in {{city}}, tier {{tier}}, credit {{credit}}. Newsletter: {{newsletter}}.",
        "name,city,tier,credit,newsletter",
        [
            row("Nora Vik,Bergen,Gold,500,yes", "Bergen|gold|500|1"),
            row("Nora Viken,Tromsø,Gold Plus,1200,no", "Tromsø|gold plus|1200|0"),
            row("Chloé d'Arc,Orléans,silver,,x", "Orléans|silver||1"),
            row("Müller & Söhne,,Basic,0,", "|basic|0|0"),
            row("Acme,Oslo,Gold,1,no", None),
            row("007,London,,7,TRUE", "London||7|1"),
            row(",Nowhere,Gold,1,no", None),
            row("Casa Sur,Lima,Bronze,5,no", None),
            row("Gold,Basic,Silver,10,0", "Basic|silver|10|0"),
            row("山田商事,東京,Gold,90000,Y", "東京|gold|90000|1"),
            row('"Lee, Lee",Hull,Basic,25,No', "Hull|basic|25|0"),
        ],
        [
            WAIT,
            reply(("click", '[] link "add"')),
            WAIT,
            reply(
                ("type", "Name…[] textbox", "Nora Vik"),
                ("type", "City…[] textbox", "Bergen"),
                ("type", "[] spinbutton", "500"),
                ("click", "[] checkbox"),
                ("click", '[] clickable "expand_more"'),
            ),
            *one_by_one(("click", '[] button "Gold"'), SAVE),
        ],
        customers,
    ),
    Job(
        "add orders, with a customer from a drawer",
        "/admin/content/orders",
        "Add the order {{reference}} for the customer {{customer}}, with the amount {{amount}}.",
        "reference,customer,amount",
        [
            row("A-1,Delta,12.5", "Delta|12.5"),
            row("A-12,Acme,100", "Acme|100.0"),
            row("A-13,Acme Ltd,0.75", "Acme Ltd|0.75"),
            row("B-1,Café Zoë,", "Café Zoë|"),
            row("B-2,,3", "|3.0"),
            row("B-3,Nobody,4", None),
            row("007,echo 1,1250.5", "Echo 1|1250.5"),
            row(",Delta,1", None),
            row("C/1,Berg & Sons,9", "Berg & Sons|9.0"),
            row("C-2,O'Neil,-20", "O'Neil|-20.0"),
            row("C-3,Straßenbau,1", "Straßenbau|1.0"),
        ],
        [
            WAIT,
            reply(("click", '[] link "add"')),
            WAIT,
            reply(("type", "Reference…[] textbox", "A-1"), ("type", "[] spinbutton", "12.5")),
            reply(("click", "Select an item...")),
            WAIT,
            *one_by_one(("click", "Delta"), ("click", 'Select Item…[] button "check"')),
            WAIT,
            reply(SAVE),
        ],
        orders,
    ),
    Job(
        "edit customers found by search",
        "/admin/content/customers",
        "Search for the customer {{name}} and set its city to {{city}}.",
        "name,city",
        [
            row("Delta,Bergen", "Bergen|basic||0"),
            row("Acme,Lyon", "Lyon|basic||0"),
            row("Acme Ltd,Zürich", "Zürich|basic||0"),
            row("Berg & Sons,São Paulo", "São Paulo|basic||0"),
            row("Nobody,Rome", None),
            row("Café Zoë,Paris", "Paris|basic||0"),
            row("echo 1,Porto", "Porto|basic||0", key="Echo 1"),
            row("Echo 12,Delta", "Delta|basic||0"),
            row("O'Neil,Cork", "Cork|basic||0"),
            row("Straßenbau,Köln", "Köln|basic||0"),
            row("Vik,Å", "Å|basic||0"),
        ],
        [
            WAIT,
            *one_by_one(("click", '[] button "search"'), ("type", "[] searchbox", "Delta")),
            WAIT,
            reply(("click", "[] row")),
            WAIT,
            *one_by_one(("type", "City…[] textbox", "Bergen"), SAVE),
        ],
        customers,
    ),
]
