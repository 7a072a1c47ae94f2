"""Roundcube's address book and settings: forms in frames, lists that a script draws, and one address for everything."""

import os
import re
import shutil
import socketserver
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from . import Job, Record, free_port, listening, one_by_one, query, reply

SETTINGS = """<?php
$config['db_dsnw'] = 'sqlite:///{folder}/data.db';
$config['imap_host'] = '127.0.0.1:{port}';
$config['des_key'] = 'for-the-benchmark-only-!';
$config['log_dir'] = $config['temp_dir'] = '{folder}';
$config['plugins'] = [];
$config['session_lifetime'] = 120;
"""
CONTACTS = [
    ("Greta", "Holm"),
    ("Ann", "Lee"),
    ("Ann", "Leeson"),
    ("Zoë", "Müller"),
    ("Pat", "O'Neil"),
    ("Ravi", "Shah"),
    ("Ines", "Costa"),
    ("Tom", "Berg"),
    ("Li", "Wu"),
    ("Omar", "Said"),
]
SIGN_IN = ("/", [reply(("type", "Username", "ann"), ("type", "Password", "{{PW}}"), ("click", "Login"))])


class EmptyMailbox(socketserver.StreamRequestHandler):
    """Roundcube signs in at a mail server. The jobs need no mail."""

    def handle(self) -> None:
        self.wfile.write(b"* OK [CAPABILITY IMAP4rev1] ready\r\n")
        for line in self.rfile:
            tag, _, command = line.partition(b" ")
            listing = b'* LIST () "/" INBOX\r\n' if command.startswith(b"LIST") else b""
            self.wfile.write(listing + tag + b" OK done\r\n")


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    with closing(sqlite3.connect(folder / "data.db")) as database, database:
        database.executescript(Path("/usr/share/roundcube/SQL/sqlite.initial.sql").read_text())
        database.execute("INSERT INTO users (user_id, username, mail_host) VALUES (1, 'ann', '127.0.0.1')")
        database.execute("INSERT INTO identities (user_id, standard, email) VALUES (1, 1, 'ann@example.test')")
        for number, (first, last) in enumerate(CONTACTS):
            name, email = f"{first} {last}", f"person{number}@example.test"
            lines = ["BEGIN:VCARD", "VERSION:3.0", f"N:{last};{first};;;", f"FN:{name}", f"EMAIL;TYPE=HOME:{email}"]
            card = "\r\n".join([*lines, "END:VCARD"])
            # Roundcube searches without accents.
            words = unicodedata.normalize("NFD", name.lower()).encode("ascii", "ignore").decode()
            database.execute(
                "INSERT INTO contacts (user_id, name, email, firstname, surname, vcard, words) VALUES (1,?,?,?,?,?,?)",
                [name, email, first, last, card, f" {words} {email}"],
            )
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), EmptyMailbox) as mail:
        mail.daemon_threads = True
        threading.Thread(target=mail.serve_forever, daemon=True).start()
        shutil.copy("/etc/roundcube/defaults.inc.php", folder)
        (folder / "config.inc.php").write_text(SETTINGS.format(folder=folder, port=mail.server_address[1]))
        port = free_port()
        command = ["php", "-S", f"127.0.0.1:{port}", "-t", "/var/lib/roundcube/public_html"]
        with listening(command, port, folder, {**os.environ, "ROUNDCUBE_CONFIG_DIR": str(folder)}) as origin:
            yield origin
        mail.shutdown()


def contacts(folder: Path) -> list[tuple[str, Record]]:
    def field(card: str, name: str) -> str:
        return ",".join(re.findall(rf"^{name}[^:]*:(.*?)\r?$", card, re.MULTILINE))

    found = query(folder, "SELECT firstname || ' ' || surname, email, vcard FROM contacts WHERE NOT del")
    return [(name.strip(), (email, field(card, "TEL"))) for name, (email, card) in found]


def identities(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, "SELECT name, email, organization, signature FROM identities WHERE NOT del")


JOBS = [
    Job(
        "add contacts",
        "/?_task=addressbook",
        "Add the contact {{first}} {{last}} with the e-mail address {{email}} and the phone number {{phone}}.",
        "first,last,email,phone",
        [
            ("Nora,Vik,nora@example.test,+47 555 01", "Nora Vik", ("nora@example.test", "+47 555 01")),
            ("Nora,Viken,nora.v@example.test,0155502", "Nora Viken", ("nora.v@example.test", "0155502")),
            ("Chloé,d'Arc,chloe@example.test,", "Chloé d'Arc", ("chloe@example.test", "")),
            ("Max,Weiß,,030 555 04", "Max Weiß", ("", "030 555 04")),
            ("Bad,Mail,not-an-address,1", "Bad Mail", None),
            ("Cher,,cher@example.test,555", "Cher", ("cher@example.test", "555")),
            ("Jean-Luc,Roy,jl+work@example.test,(555) 0107", "Jean-Luc Roy", ("jl+work@example.test", "(555) 0107")),
            ("Save,Email,save@example.test,007", "Save Email", ("save@example.test", "007")),
            ("花子,山田,hanako@example.test,03-5550-0109", "花子 山田", ("hanako@example.test", "03-5550-0109")),
            ("Eve,Eve,eve@example.test,5550110", "Eve Eve", ("eve@example.test", "5550110")),
            ("Al,Bo,al@example.test,5550111", "Al Bo", ("al@example.test", "5550111")),
        ],
        one_by_one(
            ("click", "Create"),
            ("type", "First Name", "Nora"),
            ("type", "Last Name", "Vik"),
            ("type", "Email", "nora@example.test"),
            ("type", "Phone", "+47 555 01"),
            ("click", "Save"),
        ),
        contacts,
    ),
    Job(
        "edit contacts found by search",
        "/?_task=addressbook",
        "Search for the contact {{name}} and change the e-mail address to {{email}}.",
        "name,email",
        [
            ("Greta Holm,greta@new.test", "Greta Holm", ("greta@new.test", "")),
            ("Ann Lee,lee@new.test", "Ann Lee", ("lee@new.test", "")),
            ("Ann Leeson,leeson@new.test", "Ann Leeson", ("leeson@new.test", "")),
            ("Zoë Müller,zoe@new.test", "Zoë Müller", ("zoe@new.test", "")),
            ("Pat O'Neil,pat@new.test", "Pat O'Neil", ("pat@new.test", "")),
            ("No Body,no@new.test", "No Body", None),
            ("Ravi Shah,ravi at new", "Ravi Shah", None),
            ("ines costa,ines@new.test", "Ines Costa", ("ines@new.test", "")),
            ("Tom Berg,tom+1@new.test", "Tom Berg", ("tom+1@new.test", "")),
            ("Li Wu,li@new.test", "Li Wu", ("li@new.test", "")),
            ("Omar Said,omar@new.test", "Omar Said", ("omar@new.test", "")),
        ],
        one_by_one(
            ("type", "Search terms", "Greta Holm"),
            ("press", None, "Enter"),
            ("click", "Greta Holm"),
            ("click", "Edit"),
            ("type", "Email", "greta@new.test"),
            ("click", "Save"),
        ),
        contacts,
    ),
    Job(
        "add identities in the settings",
        "/?_task=addressbook",
        "In the settings, create the identity {{name}} with {{email}}, the organization {{firm}} and the signature "
        "{{signature}}.",
        "name,email,firm,signature",
        [
            ("Sales desk,sales@a.test,Acme,Kind regards", "Sales desk", ("sales@a.test", "Acme", "Kind regards")),
            ("Sales,s@a.test,Acme Ltd,Best", "Sales", ("s@a.test", "Acme Ltd", "Best")),
            ("Büro Köln,k@a.test,Müller & Söhne,Grüße", "Büro Köln", ("k@a.test", "Müller & Söhne", "Grüße")),
            ("Support,help@a.test,,Thanks", "Support", ("help@a.test", "", "Thanks")),
            ("Press,press@a.test,Acme,", "Press", ("press@a.test", "Acme", "")),
            ("Broken,nowhere,Acme,Bye", "Broken", None),
            ("Nobody,,Acme,Bye", "Nobody", None),
            ('Legal,law@a.test,"Lee, Lee",Yours', "Legal", ("law@a.test", "Lee, Lee", "Yours")),
            ("24/7 line,all@a.test,Acme,Call 007", "24/7 line", ("all@a.test", "Acme", "Call 007")),
            ("Jobs,jobs@a.test,Jobs,Jobs", "Jobs", ("jobs@a.test", "Jobs", "Jobs")),
            ("O'Neil,o@a.test,Acme,Cheers", "O'Neil", ("o@a.test", "Acme", "Cheers")),
        ],
        one_by_one(
            ("click", "Settings"),
            ("click", "Identities"),
            ("click", "Create"),
            ("type", "Display Name", "Sales desk"),
            ("type", "Email", "sales@a.test"),
            ("type", "Organization", "Acme"),
            ("type", "Signature", "Kind regards"),
            ("click", "Save"),
        ),
        identities,
    ),
]
