"""Trac: pages from the server, with jQuery's date picker and previews by POST."""

import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from . import Job, Record, free_port, listening, reply

PROGRAMS = Path(os.environ.get("TOOLS", ""), "trac/bin")
SETTINGS = """
[trac]
default_timezone = UTC
[notification]
smtp_enabled = false
[ticket-custom]
due = time
due.format = date
due.label = Due date
billable = checkbox
billable.label = Billable
"""
TICKETS = [
    "Printer jams",
    "Printer jams again",
    "Café Wi-Fi drops",
    "Invoice INV-1 is wrong",
    "Invoice INV-12 is wrong",
    "Door badge expired",
    "Monitor flickers",
    "Straße sign missing",
    "Phone echo",
    "VPN slow",
    "Chair squeaks",
]
SIGN_IN = None


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    (folder / "settings.ini").write_text(SETTINGS)
    for words in ["initenv Office sqlite:db/trac.db --config=settings.ini", "permission add anonymous TRAC_ADMIN"]:
        subprocess.run([PROGRAMS / "trac-admin", "site", *words.split()], cwd=folder, check=True, capture_output=True)
    with closing(sqlite3.connect(folder / "site/db/trac.db")) as database, database:
        database.executemany(
            "INSERT INTO ticket (type, time, changetime, component, priority, reporter, status, summary, description)"
            " VALUES ('defect', 1e15, 1e15, 'component1', 'major', 'ann', 'new', ?, 'Reported by phone.')",
            [[summary] for summary in TICKETS],
        )
    port = free_port()
    with listening([PROGRAMS / "tracd", "-s", "-b", "127.0.0.1", "-p", str(port), "site"], port, folder) as origin:
        yield origin


def query(folder: Path, sql: str) -> list[tuple[str, Record]]:
    with closing(sqlite3.connect(folder / "site/db/trac.db")) as database:
        return [(key, tuple(str(cell or "") for cell in cells)) for key, *cells in database.execute(sql)]


def tickets(folder: Path) -> list[tuple[str, Record]]:
    custom = "(SELECT nullif(value, '') FROM ticket_custom WHERE ticket = id AND name = '{}')"
    due, billable = custom.format("due"), custom.format("billable")
    return query(
        folder, f"SELECT summary, description, type, priority, date({due} / 1e6, 'unixepoch'), {billable} FROM ticket"
    )


def comments(folder: Path) -> list[tuple[str, Record]]:
    said = "SELECT group_concat(nullif(newvalue, '')) FROM ticket_change WHERE ticket = id AND field = 'comment'"
    return query(folder, f"SELECT summary, priority, ({said}) FROM ticket")


def milestones(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, "SELECT name, date(nullif(due, 0) / 1e6, 'unixepoch'), description FROM milestone")


JOBS = [
    Job(
        "add tickets",
        "/newticket",
        "File a {{type}} ticket {{summary}} with the description {{text}}, priority {{priority}}, due {{due}}. "
        "Billable: {{billable}}.",
        "summary,text,type,priority,due,billable",
        [
            (
                "Replace toner,Second floor,task,minor,2031-03-24,yes",
                "Replace toner",
                ("Second floor", "task", "minor", "2031-03-24", "1"),
            ),
            (
                "Müller's laptop,Won't boot,defect,critical,2031-04-05,no",
                "Müller's laptop",
                ("Won't boot", "defect", "critical", "2031-04-05", "0"),
            ),
            (
                "Replace toner again,,task,trivial,2031-12-01,x",
                "Replace toner again",
                ("", "task", "trivial", "2031-12-01", "1"),
            ),
            ("Dark mode,For the wiki,Enhancement,,,", "Dark mode", ("For the wiki", "enhancement", "major", "", "0")),
            (",No title,task,minor,2031-03-24,no", "", None),
            (
                'R&D <lab> door,"Sticks, then slams",defect,Blocker,7 May 2031,TRUE',
                "R&D <lab> door",
                ("Sticks, then slams", "defect", "blocker", "2031-05-07", "1"),
            ),
            ("007,Badge number,task,major,01.02.2032,0", "007", ("Badge number", "task", "major", "2032-02-01", "0")),
            ("Plant care,Weekly,task,urgent,2031-03-24,no", "Plant care", None),
            (
                "Été schedule,Août,task,minor,2031-08-31,No",
                "Été schedule",
                ("Août", "task", "minor", "2031-08-31", "0"),
            ),
            ("Leap day,Check,task,minor,2031-02-30,no", "Leap day", None),
            ("minor,task,defect,major,2031-10-10,Y", "minor", ("task", "defect", "major", "2031-10-10", "1")),
            ("Backup,Nightly,task,minor,,yes", "Backup", ("Nightly", "task", "minor", "", "1")),
        ],
        [
            reply(
                ("type", 15, "Replace toner"),
                ("type", 26, "Second floor"),
                ("select", 29, "task"),
                ("select", 30, "minor"),
                ("check", 36),
                ("type", 37, "2031-03-24"),
            ),
            reply(("click", "Create ticket")),
        ],
        tickets,
    ),
    Job(
        "edit tickets found by search",
        "/search",
        "Search for the ticket {{summary}}, set its priority to {{priority}} and add the comment {{comment}}.",
        "summary,priority,comment",
        [
            ("Monitor flickers,critical,Cable ordered", "Monitor flickers", ("critical", "Cable ordered")),
            ("Printer jams,minor,Cleaned", "Printer jams", ("minor", "Cleaned")),
            ("Printer jams again,blocker,Call Müller", "Printer jams again", ("blocker", "Call Müller")),
            ("Café Wi-Fi drops,trivial,", "Café Wi-Fi drops", ("trivial", "")),
            ("Invoice INV-1 is wrong,,Credit note sent", "Invoice INV-1 is wrong", ("major", "Credit note sent")),
            ("Window broken,minor,Glazier", "Window broken", None),
            ("Door badge expired,Minor,Renewed & tested", "Door badge expired", ("minor", "Renewed & tested")),
            ("Straße sign missing,major,Ordered", "Straße sign missing", ("major", "Ordered")),
            ("phone echo,critical,New headset", "Phone echo", ("critical", "New headset")),
            ("VPN slow,urgent,Escalated", "VPN slow", None),
            ("Chair squeaks,trivial,Oiled", "Chair squeaks", ("trivial", "Oiled")),
        ],
        [
            reply(("type", 15, "Monitor flickers"), ("click", 16)),
            reply(("click", 21)),
            reply(("click", 28)),
            reply(("select", 71, "critical"), ("type", 41, "Cable ordered"), ("click", 47)),
        ],
        comments,
    ),
    Job(
        "add milestones, then describe them",
        "/",
        "In the administration, add the milestone {{name}} due {{due}}, then open it and give it the description "
        "{{text}}.",
        "name,due,text",
        [
            ("Spring audit,2031-04-15,All sites", "Spring audit", ("2031-04-15", "All sites")),
            ("Spring,2031-03-04,Planning", "Spring", ("2031-03-04", "Planning")),
            ("Zürich move,2031-06-30,Second floor", "Zürich move", ("2031-06-30", "Second floor")),
            ("milestone1,2031-01-20,Taken", "milestone1", None),
            ("Q3/Q4 review,1 October 2031,Budget & staff", "Q3/Q4 review", ("2031-10-01", "Budget & staff")),
            ("Someday,,No date yet", "Someday", ("", "No date yet")),
            ("2.0,2031-11-11,", "2.0", ("2031-11-11", "")),
            ("2.0.1,12.12.2031,Fixes", "2.0.1", ("2031-12-12", "Fixes")),
            ("Year end,soon,Closing", "Year end", None),
            ("Kick-off,2032-01-02,New year", "Kick-off", ("2032-01-02", "New year")),
            ("O'Neil visit,2032-02-29,Leap day", "O'Neil visit", ("2032-02-29", "Leap day")),
        ],
        [
            reply(("click", 14)),
            reply(("click", 20)),
            reply(("type", 26, "Spring audit"), ("type", 27, "2031-04-15"), ("click", 28)),
            reply(("click", "Spring audit")),
            reply(("type", 41, "All sites"), ("click", 44)),
        ],
        milestones,
    ),
]
