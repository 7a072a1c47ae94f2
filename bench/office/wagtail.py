"""Wagtail: a rich editor, a date picker, menus of actions, live search, and editing locks and previews by POST."""

import os
import re
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from . import PASSWORD, Job, Record, free_port, listening, one_by_one, reply

PROGRAMS = Path(os.environ.get("TOOLS", ""), "wagtail/bin")
SETTINGS = """
WAGTAIL_ENABLE_UPDATE_CHECK = False
WAGTAIL_GRAVATAR_PROVIDER_URL = None
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
"""
MODELS = """
from wagtail.fields import RichTextField

class EventPage(Page):
    day = models.DateField(null=True, blank=True)
    kind = models.CharField(max_length=20, default="Talk", choices=[(k, k) for k in ["Talk", "Tour", "Tour de force"]])
    seats = models.PositiveIntegerField(default=20)
    free = models.BooleanField("Free entry", default=False)
    body = RichTextField(blank=True)
    content_panels = Page.content_panels + ["day", "kind", "seats", "free", "body"]
"""
EVENTS = [
    "Harbour walk",
    "Harbour walk by night",
    "Café concert",
    "Room 1",
    "Room 12",
    "Bird watching",
    "Pottery",
    "Straße fest",
    "Chess club",
    "Film night",
    "Poetry slam",
]
FILL = f"""
from django.contrib.auth.models import User
from home.models import EventPage, HomePage
User.objects.create_superuser("ann", password={PASSWORD!r})
for title in {EVENTS!r}:
    HomePage.objects.get().add_child(instance=EventPage(title=title)).save_revision().publish()
"""
SIGN_IN = ("/admin/login/", [reply(("type", "Username", "ann"), ("type", "Password", "{{PW}}"), ("click", "Sign in"))])


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    subprocess.run([PROGRAMS / "wagtail", "start", "club", "."], cwd=folder, check=True, capture_output=True)
    for name, text in [("club/settings/dev.py", SETTINGS), ("home/models.py", MODELS)]:
        (folder / name).write_text((folder / name).read_text() + text)
    manage: list[str | Path] = [PROGRAMS / "python", "manage.py"]
    for words in [["makemigrations"], ["migrate"], ["shell", "-c", FILL]]:
        subprocess.run([*manage, *words], cwd=folder, check=True, capture_output=True)
    port = free_port()
    with listening([*manage, "runserver", "--noreload", f"127.0.0.1:{port}"], port, folder) as origin:
        yield origin


def query(folder: Path, sql: str) -> list[tuple[str, Record]]:
    with closing(sqlite3.connect(folder / "db.sqlite3")) as database:
        rows = database.execute(sql).fetchall()
    return [(key, tuple(re.sub("<[^>]*>", "", "" if c is None else str(c)) for c in cells)) for key, *cells in rows]


def redirects(folder: Path) -> list[tuple[str, Record]]:
    return query(folder, "SELECT old_path, redirect_link, is_permanent FROM wagtailredirects_redirect")


def events(folder: Path) -> list[tuple[str, Record]]:
    tables = "home_eventpage JOIN wagtailcore_page ON id = page_ptr_id"
    return query(folder, f"SELECT title, day, kind, seats, free, body, live FROM {tables}")


JOBS = [
    Job(
        "add redirects",
        "/admin/redirects/add/",
        "Add a redirect from {{from}} to the URL {{to}}. Permanent: {{permanent}}.",
        "from,to,permanent",
        [
            ("/old-shop,https://shop.example/,no", "/old-shop", ("https://shop.example/", "0")),
            ("/old,https://example.org/new,yes", "/old", ("https://example.org/new", "1")),
            (
                "/old-shop/cart,https://shop.example/cart?a=1&b=2,No",
                "/old-shop/cart",
                ("https://shop.example/cart?a=1&b=2", "0"),
            ),
            ("/café,https://example.org/cafe,x", "/café", ("https://example.org/cafe", "1")),
            ("/broken,not a link,yes", "/broken", None),
            ("/2031,https://example.org/2031,", "/2031", ("https://example.org/2031", "1")),
            (",https://example.org/,no", "", None),
            ("/jobs,https://jobs.example/,FALSE", "/jobs", ("https://jobs.example/", "0")),
            ("/press,https://example.org/press,1", "/press", ("https://example.org/press", "1")),
            ("/faq,https://example.org/help#faq,0", "/faq", ("https://example.org/help#faq", "0")),
            ("/team,https://example.org/team,N", "/team", ("https://example.org/team", "0")),
        ],
        one_by_one(("type", 15, "/old-shop"), ("uncheck", 17), ("type", 19, "https://shop.example/"), ("click", 20)),
        redirects,
    ),
    Job(
        "edit pages found by search",
        "/admin/pages/search/",
        "Search for the page {{title}}, set its day to {{day}} and its seats to {{seats}}, and publish it.",
        "title,day,seats",
        [
            ("Bird watching,2031-05-17,35", "Bird watching", ("2031-05-17", "Talk", "35", "0", "", "1")),
            ("Harbour walk,2031-06-01,12", "Harbour walk", ("2031-06-01", "Talk", "12", "0", "", "1")),
            ("Harbour walk by night,2 June 2031,8", "Harbour walk by night", ("2031-06-02", "Talk", "8", "0", "", "1")),
            ("Café concert,,120", "Café concert", ("", "Talk", "120", "0", "", "1")),
            ("Room 1,2031-07-04,", "Room 1", ("2031-07-04", "Talk", "20", "0", "", "1")),
            ("Yoga,2031-07-05,10", "Yoga", None),
            ("Pottery,2031-08-09,-3", "Pottery", None),
            ("Straße fest,10.09.2031,1500", "Straße fest", ("2031-09-10", "Talk", "1500", "0", "", "1")),
            ("chess club,2031-10-10,10", "Chess club", ("2031-10-10", "Talk", "10", "0", "", "1")),
            ("Film night,2031-11-30,20", "Film night", ("2031-11-30", "Talk", "20", "0", "", "1")),
            ("Poetry slam,2032-02-29,0", "Poetry slam", ("2032-02-29", "Talk", "0", "0", "", "1")),
        ],
        one_by_one(
            ("type", 15, "Bird watching"),
            ("click", "Bird watching"),
            ("type", '[] textbox "Day"', "2031-05-17"),
            ("type", '[] spinbutton "Seats*"', "35"),
            ("click", "More actions"),
            ("click", "Publish"),
        ),
        events,
    ),
    Job(
        "add and publish pages",
        "/admin/pages/3/",
        "Add the event page {{title}} here: a {{kind}} on {{day}}, with the text {{text}}. Free entry: {{free}}. "
        "Publish it.",
        "title,kind,day,text,free",
        [
            (
                "Old town,Tour,2031-04-19,Meet at the gate,yes",
                "Old town",
                ("2031-04-19", "Tour", "20", "1", "Meet at the gate", "1"),
            ),
            (
                "Old town again,Talk,2031-04-05,With slides,no",
                "Old town again",
                ("2031-04-05", "Talk", "20", "0", "With slides", "1"),
            ),
            (
                "Zürich day,tour,3 May 2031,Bring a coat,x",
                "Zürich day",
                ("2031-05-03", "Tour", "20", "1", "Bring a coat", "1"),
            ),
            ("Marathon,Tour de force,2031-06-15,,no", "Marathon", ("2031-06-15", "Tour de force", "20", "0", "", "1")),
            (",Talk,2031-06-16,No title,no", "", None),
            ("Open day,,,All welcome,", "Open day", ("", "Talk", "20", "0", "All welcome", "1")),
            ("Wine night,Tasting,2031-09-01,Adults,no", "Wine night", None),
            ("Q&A,Talk,01.10.2031,Ask us,TRUE", "Q&A", ("2031-10-01", "Talk", "20", "1", "Ask us", "1")),
            ("1984,Talk,2031-11-11,A reading,0", "1984", ("2031-11-11", "Talk", "20", "0", "A reading", "1")),
            (
                'Cellars,Tour,2031-12-12,"Cold, damp and dark",No',
                "Cellars",
                ("2031-12-12", "Tour", "20", "0", "Cold, damp and dark", "1"),
            ),
            (
                "Année nouvelle,Talk,2032-01-01,Bonne année,Y",
                "Année nouvelle",
                ("2032-01-01", "Talk", "20", "1", "Bonne année", "1"),
            ),
        ],
        one_by_one(
            ("click", '[] link "Add child page"'),
            ("click", "Event page"),
            ("type", '[] textbox "Title*"', "Old town"),
            ("select", '[] combobox "Kind*"', "Tour"),
            ("type", '[] textbox "Day"', "2031-04-19"),
            ("check", '[] checkbox "Free entry"'),
            ("type", "[] textbox (notranslate", "Meet at the gate"),
            ("click", "More actions"),
            ("click", "Publish"),
        ),
        events,
    ),
]
