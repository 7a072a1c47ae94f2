"""Roundup: plain forms in tables, whose every kind of answer is a page at the record's own address."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import PASSWORD, Job, Record, free_port, listening, one_by_one, query, reply, row

PROGRAMS = Path(os.environ.get("TOOLS", ""), "roundup/bin")
# Its own server refuses to run as root, which a container's user is.
SERVER = """
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server
from wsgiref.util import shift_path_info
from roundup.cgi.wsgi_handler import RequestDispatcher
tracker = RequestDispatcher('site')
def serve(request, start):
    shift_path_info(request)
    return tracker(request, start)
class Server(ThreadingMixIn, WSGIServer): pass
make_server('127.0.0.1', int(sys.argv[1]), serve, Server).serve_forever()
"""
ISSUES = [
    "Printer jams",
    "Printer jams again",
    "Café heating fails",
    "Invoice 101 is wrong",
    "Invoice 1012 is wrong",
    "Door badge expired",
    "Monitor flickers",
    "Straße sign missing",
    "Phone echo",
    "Chair squeaks",
]
SIGN_IN = (
    "/office/",
    [
        reply(
            ("type", '[] textbox "Login"', "admin"),
            ("type", "[] textbox (__login_password", "{{PW}}"),
            ("click", '[] button "Login"'),
        )
    ],
)


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    def admin(*words: str) -> None:
        subprocess.run([PROGRAMS / "roundup-admin", "-i", "site", *words], cwd=folder, check=True, capture_output=True)

    port = free_port()
    # With a debug file, its mail goes there and to no server.
    settings = f"tracker_web=http://127.0.0.1:{port}/office/,mail_domain=example.test,mail_host=127.0.0.1"
    admin("install", "classic", "sqlite", f"{settings},mail_debug={folder}/mail")
    admin("initialise", PASSWORD)
    for name in ["lee", "leeson", "zoe"]:
        admin("create", "user", f"username={name}", "roles=User")
    for title in ISSUES:
        admin("create", "issue", f"title={title}", "priority=bug")
    command = [str(PROGRAMS / "python"), "-c", SERVER, str(port)]
    with listening(command, port, folder) as origin:
        yield origin


DATABASE = "site/db/db"
NOTES = """(SELECT group_concat(_summary) FROM issue_messages JOIN _msg ON _msg.id = linkid WHERE nodeid = _issue.id)"""
STATUS = "(SELECT _name FROM _status WHERE id = _issue._status)"


def issues(folder: Path) -> list[tuple[str, Record]]:
    priority = "(SELECT _name FROM _priority WHERE id = _issue._priority)"
    person = "(SELECT _username FROM _user WHERE id = _assignedto)"
    return query(folder, f"SELECT _title, {priority}, {person}, {NOTES} FROM _issue", DATABASE)


def statuses(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, f"SELECT _title, {STATUS}, {NOTES} FROM _issue", DATABASE)


def users(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, "SELECT _username, _realname, _address, _phone FROM _user", DATABASE)


JOBS = [
    Job(
        "add issues",
        "/office/",
        "Create the issue {{title}} with the priority {{priority}}, assigned to {{person}}, with the note {{note}}.",
        "title,priority,person,note",
        [
            row("Replace toner,wish,zoe,Second floor", "wish|zoe|Second floor"),
            row("Müller's laptop,urgent,lee,Won't boot", "urgent|lee|Won't boot"),
            row("Replace toner again,Wish,leeson,", "wish|leeson|"),
            row("Dark mode,feature,,For the wiki", "feature||For the wiki"),
            row(",bug,lee,No title", None),
            row('R&D <lab> door,BUG,Lee,"Sticks, then slams"', "bug|lee|Sticks, then slams"),
            row("007,critical,admin,Badge number", "critical|admin|Badge number"),
            row("Plant care,,zoe,No priority", None),
            row("Été schedule,wish,zoe,Août", "wish|zoe|Août"),
            row("Backup,bug,bo,Nightly", None),
            row("urgent,bug,leeson,wish", "bug|leeson|wish"),
        ],
        [
            reply(("click", '[] link "Create New"')),
            reply(
                ("type", "Title", "Replace toner"),
                ("select", "Priority", "wish"),
                ("select", "Assigned To", "zoe"),
                ("type", "Change Note", "Second floor"),
                ("click", "Submit New Entry"),
            ),
        ],
        issues,
    ),
    Job(
        "edit issues found by search",
        "/office/",
        "Search for the issue {{title}}, set its status to {{status}} and add the note {{note}}.",
        "title,status,note",
        [
            row("Monitor flickers,testing,Cable ordered", "testing|Cable ordered"),
            row("Printer jams,in-progress,Cleaned", "in-progress|Cleaned"),
            row("Printer jams again,Deferred,Call Müller", "deferred|Call Müller"),
            row("Café heating fails,testing,", "testing|"),
            row("Invoice 101 is wrong,resolved,Credit note sent", "resolved|Credit note sent"),
            row("Window broken,testing,Glazier", None),
            row("Door badge expired,done-cbb,Renewed & tested", "done-cbb|Renewed & tested"),
            row("Straße sign missing,need-eg,Ordered", "need-eg|Ordered"),
            row("phone echo,testing,New headset", "testing|New headset", key="Phone echo"),
            row("Chair squeaks,waiting,Oiled", None),
            row("Invoice 1012 is wrong,deferred,Next month", "deferred|Next month"),
        ],
        [
            reply(("type", "[] textbox", "Monitor flickers"), ("click", '[] button "Search"')),
            reply(("click", '[] link "Monitor flickers"')),
            reply(
                ("select", "Status", "testing"), ("type", "Change Note", "Cable ordered"), ("click", "Submit Changes")
            ),
        ],
        statuses,
    ),
    Job(
        "add users, then edit them from the list",
        "/office/",
        "Add the user {{login}}, called {{name}}, with the address {{email}}. Then open it from the user list and set "
        "its phone to {{phone}}.",
        "login,name,email,phone",
        [
            row("nvik,Nora Vik,nv@example.test,555 0101", "Nora Vik|nv@example.test|555 0101"),
            row("nviken,Nora Viken,nv2@example.test,0155502", "Nora Viken|nv2@example.test|0155502"),
            row("cdarc,Chloé d'Arc,c@example.test,", "Chloé d'Arc|c@example.test|"),
            # The page makes a name of the login.
            row("mweiss,,m+work@example.test,+49 30 555", "Mweiss|m+work@example.test|+49 30 555"),
            row("lee,Lee Again,l@example.test,1", None),
            row("007,James Bond,jb@example.test,007", "James Bond|jb@example.test|007"),
            row(",No Login,no@example.test,2", None),
            row("pat.oneil,Pat O'Neil,p@example.test,(555) 0107", "Pat O'Neil|p@example.test|(555) 0107"),
            row("hanako,山田 花子,h@example.test,03-5550-0109", "山田 花子|h@example.test|03-5550-0109"),
            row("eve,Eve,eve@example.test,5550110", "Eve|eve@example.test|5550110"),
            row("nv,Al Bo,al@example.test,5550111", "Al Bo|al@example.test|5550111"),
        ],
        [
            reply(("click", "Add User")),
            reply(
                ("type", '[] textbox "Name"', "Nora Vik"),
                ("type", "Login Name", "nvik"),
                ("type", '[] textbox "E-mail address"', "nv@example.test"),
                ("click", "Submit New Entry"),
            ),
            *one_by_one(("click", "User List"), ("click", '[] link "nvik"')),
            reply(("type", "Phone", "555 0101"), ("click", "Submit Changes")),
        ],
        users,
    ),
]
