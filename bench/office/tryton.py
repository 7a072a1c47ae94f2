"""Tryton: one page with tabs, which reads and writes alike by JSON-RPC, and looks related records up as one types."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stage import Json

from . import PASSWORD, WAIT, Job, Record, free_port, listening, one_by_one, query, reply, row

SETTINGS = """
[database]
uri = sqlite://
path = {folder}
[web]
listen = 127.0.0.1:{port}
root = /usr/share/tryton-sao/www
[session]
timeout = 7200
"""
SETUP = """
steps = pool.get('ir.module.config_wizard.item')
steps.write(steps.search([]), {'state': 'done'})
users = pool.get('res.user')
users.write(users.search([('login', '=', 'admin')]), {'actions': [('remove', list(range(999)))]})
pool.get('party.party').create([{'name': name} for name in %r])
transaction.commit()
"""
PARTIES = [
    "Greta Holm",
    "Ann Lee",
    "Ann Leeson",
    "Zoë Müller",
    "Pat O'Neil",
    "Ravi Shah",
    "Ines Costa",
    "Berg & Sons",
    "Li Wu",
    "Omar Said",
]
SIGN_IN = (
    "/",
    [
        reply(("type", "User name", "admin"), ("press", None, "Enter")),
        WAIT,
        reply(("type", "Password for admin", "{{PW}}"), ("click", "OK")),
        WAIT,
    ],
)


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    port = free_port()
    (folder / "data.sqlite").touch()
    (folder / "settings.ini").write_text(SETTINGS.format(folder=folder, port=port))
    (folder / "password").write_text(PASSWORD)
    env = {**os.environ, "TRYTONPASSFILE": str(folder / "password")}
    common = ["-c", str(folder / "settings.ini"), "-d", "data"]
    modules = ["-u", "party", "product", "--activate-dependencies", "--email=ann@example.test", "-p"]
    subprocess.run(["trytond-admin", *common, *modules], env=env, check=True, stdin=subprocess.DEVNULL)
    subprocess.run(["trytond-console", *common], input=SETUP % PARTIES, text=True, check=True, capture_output=True)
    with listening(["trytond", *common], port, folder) as origin:
        yield origin


LANGUAGE = "(SELECT ir_lang.name FROM party_party_lang JOIN ir_lang ON lang = ir_lang.id WHERE party = p.id)"


def parties(folder: Path) -> list[tuple[str, Record]]:
    tables = "party_party p LEFT JOIN party_address ON party = p.id"
    return query(folder, f"SELECT p.name, street, postal_code, city, {LANGUAGE} FROM {tables}", "data.sqlite")


def languages(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, f"SELECT name, {LANGUAGE}, active FROM party_party p", "data.sqlite")


def products(folder: Path) -> list[tuple[str, Record]]:
    unit = "(SELECT symbol FROM product_uom WHERE id = default_uom)"
    return query(folder, f"SELECT name, code, type, consumable, {unit} FROM product_template", "data.sqlite")


def opening(*menus: str) -> list[Json]:
    return [WAIT, *one_by_one(*(("click", menu) for menu in menus)), WAIT]


JOBS = [
    Job(
        "add parties",
        "/#data",
        "Add the party {{name}} at {{street}}, {{code}} {{city}}, with the language {{language}}.",
        "name,street,code,city,language",
        [
            row("Nora Vik,Storgata 1,0155,Oslo,German", "Storgata 1|0155|Oslo|German"),
            row("Nora Viken,Storgata 12,0157,Oslo,English", "Storgata 12|0157|Oslo|English"),
            row("Chloé d'Arc,1 rue Haute,45000,Orléans,french", "1 rue Haute|45000|Orléans|French"),
            row("Müller & Söhne,Große Str. 4,,Köln,German", "Große Str. 4||Köln|German"),
            row("Cher,,,,", "|||"),
            row("Casa Sur,Calle 5,11000,Lima,Spanish (Latin American)", "Calle 5|11000|Lima|Spanish (Latin American)"),
            row("Casa Norte,Calle 6,28001,Madrid,Spanish", "Calle 6|28001|Madrid|Spanish"),
            row("Worf,Main 1,1,Qo,Klingon", None),
            row('"Lee, Lee & Co",Dock 7,007,Hull,', "Dock 7|007|Hull|"),
            row("Save,New,10,Party,Dutch", "New|10|Party|Dutch"),
            row("山田商事,中央1-2,104-0061,東京,English", "中央1-2|104-0061|東京|English"),
        ],
        [
            *opening("Party", "Parties"),
            reply(("click", '[] button "New"')),
            WAIT,
            reply(
                ("type", "Name:", "Nora Vik"),
                ("type", "Street:", "Storgata 1"),
                ("type", "Postal Code:", "0155"),
                ("type", "City:", "Oslo"),
                ("select", "Language:", "German"),
                ("click", "Save"),
            ),
        ],
        parties,
    ),
    Job(
        "edit parties found by search",
        "/#data",
        "Search for the party {{name}} and set its language to {{language}}. Active: {{active}}.",
        "name,language,active",
        [
            row("Greta Holm,Finnish,no", "Finnish|0"),
            row("Ann Lee,English,yes", "English|1"),
            row("Ann Leeson,French,No", "French|0"),
            row("Zoë Müller,german,x", "German|1"),
            row("Pat O'Neil,,FALSE", "|0"),
            row("No Body,Dutch,yes", None),
            row("Ravi Shah,Hindi,yes", None),
            row("Ines Costa,Portuguese,", "Portuguese|1"),
            row("Berg & Sons,Dutch,0", "Dutch|0"),
            row("li wu,Italian,1", "Italian|1", key="Li Wu"),
            row("Omar Said,Persian,yes", "Persian|1"),
        ],
        [
            *opening("Party", "Parties"),
            reply(("type", '[] textbox "Search"', "Greta Holm"), ("press", None, "Enter")),
            reply(("double_click", "Greta Holm")),
            WAIT,
            reply(("select", "Language:", "Finnish"), ("uncheck", '[] checkbox "Active:"'), ("click", "Save")),
        ],
        languages,
    ),
    Job(
        "add products with a unit",
        "/#data",
        "Add the product {{name}} with the code {{code}}, of the type {{type}}, counted in {{unit}}. "
        "Its list price is 1. Consumable: {{consumable}}.",
        "name,code,type,unit,consumable",
        [
            row("Bolt,B-1,Goods,Kilogram,yes", "B-1|goods|1|kg"),
            row("Bolt M8,B-12,Goods,Gram,no", "B-12|goods|0|g"),
            row("Câble,C-1,goods,Meter,x", "C-1|goods|1|m"),
            row("Rope,,Assets,Centimeter,", "|assets|0|cm"),
            row("Oil,007,,Liter,TRUE", "007|goods|1|l"),
            row("Nothing,N-1,Goods,,no", None),
            row("Dust,D-1,Goods,Pinch,no", None),
            row("Nuts & washers,N-2,Goods,unit,No", "N-2|goods|0|u"),
            row(",E-1,Goods,Unit,no", None),
            row("Tiles,T-1,Goods,Square meter,0", "T-1|goods|0|m²"),
            row("Kilogram,K-1,Service,Kilogram,", "K-1|service|0|kg"),
        ],
        [
            *opening("Product", "Products"),
            reply(("click", '[] button "New"')),
            WAIT,
            reply(
                ("type", "Name:", "Bolt"),
                ("type", '[] textbox "Code:"', "B-1"),
                ("select", "Type:", "Goods"),
                ("check", "Consumable:"),
                ("type", "Default UOM:", "Kilogram"),
            ),
            WAIT,
            reply(("click", '[] link "Kilogram"')),
            reply(("type", "List Price:", "1"), ("click", "Save")),
        ],
        products,
    ),
]
