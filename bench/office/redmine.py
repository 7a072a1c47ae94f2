"""Redmine: Rails forms that are fetched again whenever a list changes, with native date fields."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import PASSWORD, Job, Record, free_port, listening, one_by_one, query, reply, row

SETUP = f"""
Redmine::DefaultData::Loader.load('en')
Setting.gravatar_enabled = '0'
Setting.notified_events = []
admin = User.find_by_login('admin')
admin.update!(login: 'ann', password: '{PASSWORD}', must_change_passwd: false)
IssueCustomField.create!(name: 'Billable', field_format: 'bool', edit_tag_style: 'check_box', is_for_all: true,
                         trackers: Tracker.all)
project = Project.create!(name: 'Office', identifier: 'office')
[%w[Zoë Müller], %w[Ann Lee], %w[Ann Leeson]].each_with_index do |(first, last), number|
  user = User.create!(login: "user#{{number}}", firstname: first, lastname: last, mail: "u#{{number}}@example.test")
  Member.create!(project: project, user: user, roles: [Role.givable.first])
end
Version.create!(project: project, name: 'Old', status: 'closed')
ARGV.each {{ |subject| Issue.create!(project: project, tracker: Tracker.first, author: admin, subject: subject) }}
"""
ISSUES = [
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
SIGN_IN = ("/login", [reply(("type", "Login", "ann"), ("type", "Password", "{{PW}}"), ("press", None, "Enter"))])


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    site = folder / "site"
    shutil.copytree("/usr/share/redmine", site, ignore=shutil.ignore_patterns("instances", "database.yml"))
    settings = site / "instances/default/config"
    settings.mkdir(parents=True)
    (settings / "database.yml").write_text(
        f"production: {{adapter: sqlite3, database: {folder}/data.db, timeout: 9000}}"
    )
    (settings / "secret_key.txt").write_text("for-the-benchmark-only" * 3)
    (site / "Gemfile.local").write_text('gem "sqlite3"\ngem "webrick"\n')
    env = {**os.environ, "RAILS_ENV": "production", "LANG": "C.UTF-8"}
    for words in [["db:migrate"], ["runner", SETUP, *ISSUES]]:
        subprocess.run(["ruby", "bin/rails", *words], cwd=site, env=env, check=True, stdout=subprocess.DEVNULL)
    port = free_port()
    with listening(["ruby", "bin/rails", "server", "-b", "127.0.0.1", "-p", str(port)], port, site, env) as origin:
        yield origin


def issues(folder: Path) -> list[tuple[str, Record]]:
    return query(
        folder,
        """SELECT subject, (SELECT name FROM trackers WHERE id = tracker_id),
            (SELECT name FROM enumerations WHERE id = priority_id),
            (SELECT lastname FROM users WHERE id = assigned_to_id), due_date, estimated_hours,
            (SELECT value FROM custom_values WHERE customized_id = issues.id) FROM issues""",
    )


def notes(folder: Path) -> list[tuple[str, Record]]:
    return query(
        folder,
        """SELECT subject, (SELECT name FROM issue_statuses WHERE id = status_id),
            (SELECT group_concat(notes) FROM journals WHERE journalized_id = issues.id) FROM issues""",
    )


def versions(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, "SELECT name, effective_date, status, description FROM versions")


JOBS = [
    Job(
        "add issues",
        "/projects/office/issues/new",
        "File the {{tracker}} issue {{subject}} with priority {{priority}} for {{person}}, due {{due}} and estimated "
        "at {{hours}} hours. Billable: {{billable}}.",
        "subject,tracker,priority,person,due,hours,billable",
        [
            row("Replace toner,Support,Low,Zoë Müller,2031-03-24,2.5,yes", "Support|Low|Müller|2031-03-24|2.5|1"),
            row("Müller's laptop,Bug,Urgent,Ann Lee,2031-04-05,1,no", "Bug|Urgent|Lee|2031-04-05|1.0|0"),
            row("Replace toner again,Support,low,Ann Leeson,2031-12-01,,x", "Support|Low|Leeson|2031-12-01||1"),
            row("Dark mode,feature,,,,,", "Feature|Normal||||0"),
            row(",Bug,Low,Ann Lee,2031-03-24,1,no", None),
            row("R&D <lab> door,Bug,High,Ann Lee,7 May 2031,0.25,TRUE", "Bug|High|Lee|2031-05-07|0.25|1"),
            row("007,Feature,Normal,Zoë Müller,25.02.2032,12,0", "Feature|Normal|Müller|2032-02-25|12.0|0"),
            row("Plant care,Support,Low,Ann,2031-03-24,1,no", None),
            row("Été schedule,Support,Immediate,ann lee,2031-08-31,8,No", "Support|Immediate|Lee|2031-08-31|8.0|0"),
            row("Long ago,Bug,Low,Ann Lee,2001-02-03,1,no", None),
            row("Backup,Support,High,,,3,yes", "Support|High|||3.0|1"),
            row("Stocktaking,Feature,Low,Ann Lee,2031-10-10,many,no", None),
            row("Bug,Feature,Low,Ann Leeson,2031-10-10,10,Y", "Feature|Low|Leeson|2031-10-10|10.0|1"),
        ],
        [
            reply(
                ("select", "Tracker *", "Support"),
                ("type", "Subject *", "Replace toner"),
                ("select", "Priority *", "Low"),
                ("select", "Assignee", "Zoë Müller"),
                ("type", "Due date", "2031-03-24"),
                ("type", "Estimated time", "2.5"),
                ("check", "Billable"),
                ("click", "Create"),
            )
        ],
        issues,
    ),
    Job(
        "edit issues found by search",
        "/projects/office",
        "Search for the issue {{subject}}, set its status to {{status}} and add the note {{note}}.",
        "subject,status,note",
        [
            row("Monitor flickers,Resolved,Cable ordered", "Resolved|Cable ordered"),
            row("Printer jams,In Progress,Cleaned", "In Progress|Cleaned"),
            row("Printer jams again,Closed,Call Müller", "Closed|Call Müller"),
            row("Café Wi-Fi drops,Feedback,", "Feedback|"),
            row("Invoice INV-1 is wrong,,Credit note sent", "New|Credit note sent"),
            row("Window broken,Closed,Glazier", None),
            row("Door badge expired,resolved,Renewed & tested", "Resolved|Renewed & tested"),
            row("Straße sign missing,New,Ordered", "New|Ordered"),
            row("Phone echo,Rejected,New headset", "Rejected|New headset"),
            row("VPN slow,Waiting,Escalated", None),
            row('Chair squeaks,Closed,"Oiled, twice"', "Closed|Oiled, twice"),
        ],
        [
            reply(("type", '[] textbox "Search:"', "Monitor flickers"), ("press", None, "Enter")),
            *one_by_one(("click", "Bug #7 (New): Monitor flickers"), ("click", '[] link "Edit"')),
            reply(
                ("select", "Status *", "Resolved"),
                ("type", "[] textbox (issue_notes", "Cable ordered"),
                ("click", "Submit"),
            ),
        ],
        notes,
    ),
    Job(
        "add versions, then edit them",
        "/",
        "In the settings of the project Office, add the version {{name}} due {{due}}. Then edit it, and give it the "
        "status {{status}} and the description {{text}}.",
        "name,due,status,text",
        [
            row("Spring audit,2031-04-15,locked,All sites", "2031-04-15|locked|All sites"),
            row("Spring,2031-03-04,open,Planning", "2031-03-04|open|Planning"),
            row("Zürich move,2031-06-30,Closed,Second floor", "2031-06-30|closed|Second floor"),
            row("Old,2031-01-20,open,Taken", None),
            row("Q3/Q4 review,1 October 2031,locked,Budget & staff", "2031-10-01|locked|Budget & staff"),
            row("Someday,,open,No date yet", "|open|No date yet"),
            row("2.0,2031-11-11,locked,", "2031-11-11|locked|"),
            row("2.0.1,13.12.2031,,Fixes", "2031-12-13|open|Fixes"),
            row("Year end,soon,open,Closing", None),
            row("Kick-off,2032-01-02,open,New year", "2032-01-02|open|New year"),
            row("O'Neil visit,2032-02-29,locked,Leap day", "2032-02-29|locked|Leap day"),
        ],
        [
            *one_by_one(*(("click", name) for name in ["Projects", "Office", "Settings", "Versions", "New version"])),
            reply(("type", "Name *", "Spring audit"), ("type", "Due date", "2031-04-15"), ("click", "Create")),
            reply(("click", '[] link "Edit"')),
            reply(("select", "Status", "locked"), ("type", "Description", "All sites"), ("click", "Save")),
        ],
        versions,
    ),
]
