"""Fills an application with made-up data, and becomes its server on loopback: serve.py APP FOLDER PORT.

Each keeps its data in FOLDER/data.db. Where there is a sign-in, it is ann with the password below.
"""

import base64
import datetime
import json
import os
import sqlite3
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

PASSWORD = "correct-horse-9"
FIRST_WORDS = ["Acme", "Birch", "Cobalt", "Delta", "Ember", "Fjord", "Granite", "Harbour", "Iris", "Juniper", "Kestrel"]
SECOND_WORDS = ["Metals", "Foods", "Paper", "Tools", "Glass", "Textiles", "Freight", "Optics", "Timber", "Marine"]
CITIES = ["Oslo", "Lyon", "", "Porto", "Graz", ""]


def company(number):
    kind = ["", " North", " South"][number // 110]
    return f"{FIRST_WORDS[number % 11]} {SECOND_WORDS[number // 11 % 10]}{kind}"


def django_admin(folder, port):
    import django
    from django.conf import settings
    from django.core.management import call_command

    contrib = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]
    processors = [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ]
    settings.configure(
        DEBUG=True,
        SECRET_KEY="for tests",
        ROOT_URLCONF="shop.urls",
        STATIC_URL="/static/",
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "data.db"}},
        INSTALLED_APPS=[*(f"django.contrib.{name}" for name in contrib), "shop"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)
    fill_shop()
    call_command("runserver", f"127.0.0.1:{port}", use_reloader=False)


def fill_shop():
    from django.contrib.auth.models import User
    from shop.models import Customer, Invoice, Line, Tag

    User.objects.create_superuser("ann", password=PASSWORD)
    customers = Customer.objects.bulk_create(
        Customer(name=company(n), email=f"office{n}@example.test", city=CITIES[n % 6], active=n % 7 != 3)
        for n in range(241)
    )
    tags = Tag.objects.bulk_create(Tag(name=name) for name in ["urgent", "export", "disputed"])
    for n in range(1, 9):
        due = datetime.date(2030, n, 15)
        note = "reminded" if n == 2 else ""
        invoice = Invoice.objects.create(number=f"INV-{n}", customer=customers[n], due=due, paid=n % 3 == 0, note=note)
        invoice.tags.add(tags[0])
        for description in ["Bolts", "Nuts", "Washers"]:
            Line.objects.create(invoice=invoice, description=description, quantity=10 * n)


GITEA_SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/data.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


def gitea(folder, port):
    settings = folder / "app.ini"
    settings.write_text(GITEA_SETTINGS.format(folder=folder, port=port))
    command = ["gitea", "--config", str(settings)]
    user = ["--username", "ann", "--password", PASSWORD, "--email", "ann@example.test", "--must-change-password=false"]
    subprocess.run([*command, "migrate"], check=True)
    subprocess.run([*command, "admin", "user", "create", "--admin", *user], check=True)
    if os.fork() == 0:
        fill_gitea(port)
        announce()
    else:
        os.execvp("gitea", [*command, "web"])


def fill_gitea(port):
    def post(path, **body):
        login = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        headers = {"Content-Type": "application/json", "Authorization": f"Basic {login}"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/v1{path}", json.dumps(body).encode(), headers)
        urllib.request.urlopen(request, timeout=60).close()

    await_server(port, "/api/healthz")
    post("/user/repos", name="widgets", auto_init=True, readme="Default", default_branch="main")
    post("/repos/ann/widgets/contents/server.yaml", content=base64.b64encode(b"server:\n  port: 80\n").decode())
    for name, description in [("bug", "Something is broken"), ("docs", ""), ("bug report", "")]:
        post("/repos/ann/widgets/labels", name=name, description=description, color="#336699")
    for n in range(1, 46):
        post("/repos/ann/widgets/issues", title=f"Order of {company(n)} is late", body="Please look into it.")


def datasette(folder, port):
    with sqlite3.connect(folder / "data.db") as database:
        database.execute("CREATE TABLE parcels (id INTEGER PRIMARY KEY, sender, city, kilos INTEGER, remark, state)")
        states = ["sent", "sent", "lost", "returned"]
        rows = [
            (n, company(n), CITIES[n % 6] or None, n * 7 % 40, "fragile" if n % 5 == 0 else None, states[n % 4])
            for n in range(1, 251)
        ]
        database.executemany("INSERT INTO parcels VALUES (?, ?, ?, ?, ?, ?)", rows)
    # On a busy machine the default limits make it refuse queries.
    limits = ["--setting", "sql_time_limit_ms", "20000", "--setting", "facet_time_limit_ms", "20000"]
    os.execv(sys.executable, [sys.executable, "-m", "datasette", str(folder / "data.db"), "--port", port, *limits])


def await_server(port, path):
    for _ in range(900):
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=30).close()
        except OSError:
            time.sleep(0.1)
    sys.exit("the server did not start")


def announce():
    print("the data is ready", flush=True)


if __name__ == "__main__":
    name, folder, port = sys.argv[1:]
    if name != "gitea" and os.fork() == 0:
        await_server(port, "/admin/login/" if name == "django" else "/")
        announce()
    else:
        {"django": django_admin, "gitea": gitea, "datasette": datasette}[name](Path(folder), port)
