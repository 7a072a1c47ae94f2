"""WordPress's administration: forms that post by script or by page, actions that show on hover, and a heartbeat."""

import getpass
import html
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import PASSWORD, Job, Record, free_port, listening, one_by_one, reply, row

SETTINGS = """<?php
define('DB_NAME', 'office');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{folder}/socket');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', 'http://127.0.0.1:{port}');
define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
require ABSPATH . 'wp-settings.php';
"""
SETUP = f"""
define('WP_INSTALLING', true);
function wp_new_blog_notification() {{}}
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
wp_install('Office', 'ann', 'ann@example.test', false, '', '{PASSWORD}');
update_option('show_avatars', 0);
foreach (['News', 'News archive', 'Événements'] as $name) wp_insert_term($name, 'category');
foreach (array_slice($argv, 1) as $title) wp_insert_post(['post_title' => $title, 'post_status' => 'draft']);
"""
POSTS = [
    "Printer news",
    "Printer news again",
    "Café opens",
    "Invoice INV-1 explained",
    "Invoice INV-12 explained",
    "Door badges",
    "Monitor policy",
    "Straße closed",
    "Phone list",
    "VPN guide",
]
SIGN_IN = (
    "/wp-login.php",
    [reply(("type", "Username or Email Address", "ann"), ("type", "Password", "{{PW}}"), ("click", "Log In"))],
)


def sql(folder: Path, statement: str) -> subprocess.CompletedProcess[str]:
    flags = [f"--socket={folder}/socket", "--default-character-set=utf8mb4", "--skip-column-names"]
    return subprocess.run(["mariadb", "--no-defaults", *flags, "-e", statement], capture_output=True, text=True)


@contextmanager
def database(folder: Path) -> Iterator[None]:
    (folder / "data").mkdir()
    flags = [f"--datadir={folder}/data", f"--socket={folder}/socket", f"--user={getpass.getuser()}"]
    command = ["/usr/sbin/mariadbd", "--no-defaults", "--skip-networking", "--skip-grant-tables", *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while (created := sql(folder, "CREATE DATABASE office")).returncode != 0:
                if time.monotonic() > deadline:
                    raise RuntimeError(created.stderr)
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    site, port = folder / "site", free_port()
    subprocess.run(["cp", "-rL", "/usr/share/wordpress", site], stderr=subprocess.DEVNULL)
    (site / "wp-config.php").write_text(SETTINGS.format(folder=folder, port=port))
    with database(folder):
        subprocess.run(["php", "-r", SETUP, *POSTS], cwd=site, check=True, stdout=subprocess.DEVNULL)
        with listening(["php", "-S", f"127.0.0.1:{port}", "-t", site], port, folder) as origin:
            yield origin


def records(folder: Path, statement: str) -> list[tuple[str, Record]]:
    found = sql(folder, f"USE office; {statement}")
    found.check_returncode()
    lines = (
        [html.unescape(cell).replace("NULL", "") for cell in line.split("\t")] for line in found.stdout.splitlines()
    )
    return [(key, tuple(cells)) for key, *cells in lines]


def users(folder: Path) -> list[tuple[str, Record]]:
    meta = "(SELECT meta_value FROM wp_usermeta WHERE user_id = ID AND meta_key = '{}')"
    role = f"""REGEXP_SUBSTR({meta.format("wp_capabilities")}, '[a-z]{{4,}}')"""
    return records(folder, f"SELECT user_login, user_email, {meta.format('first_name')}, {role} FROM wp_users")


def posts(folder: Path) -> list[tuple[str, Record]]:
    tables = "wp_term_relationships JOIN wp_term_taxonomy USING (term_taxonomy_id) JOIN wp_terms USING (term_id)"
    terms = f"(SELECT GROUP_CONCAT(name ORDER BY name) FROM {tables} WHERE object_id = ID AND name != 'Uncategorized')"
    return records(folder, f"SELECT post_title, post_status, comment_status, {terms} FROM wp_posts WHERE ID < 14")


def categories(folder: Path) -> list[tuple[str, Record]]:
    parent = "(SELECT name FROM wp_terms WHERE term_id = parent)"
    return records(folder, f"SELECT name, {parent}, description FROM wp_terms JOIN wp_term_taxonomy USING (term_id)")


JOBS = [
    Job(
        "add users",
        "/wp-admin/user-new.php",
        "Add the user {{login}} with {{email}}, the first name {{first}} and the role {{role}}. "
        "Send no user notification.",
        "login,email,first,role",
        [
            row("nvik,nv@example.test,Nora,Editor", "nv@example.test|Nora|editor"),
            row("nviken,nv2@example.test,Nora,Author", "nv2@example.test|Nora|author"),
            row("cdarc,c@example.test,Chloé,subscriber", "c@example.test|Chloé|subscriber"),
            row("mweiss,m+work@example.test,,Contributor", "m+work@example.test||contributor"),
            row("badmail,not-an-address,Bad,Author", None),
            row("007,jb@example.test,James,", "jb@example.test|James|subscriber"),
            row("twice,ann@example.test,Ann,Editor", None),
            row("pat.oneil,p@example.test,Pat O'Neil,EDITOR", "p@example.test|Pat O'Neil|editor"),
            row("boss,b@example.test,Bo,Owner", None),
            row("hanako,h@example.test,花子,Author", "h@example.test|花子|author"),
            row("editor,e@example.test,Author,Editor", "e@example.test|Author|editor"),
        ],
        [
            reply(
                ("type", "Username (required)", "nvik"),
                ("type", "Email (required)", "nv@example.test"),
                ("type", "First Name", "Nora"),
                ("uncheck", '[] checkbox "Send the new user'),
                ("select", "Role", "Editor"),
                ("click", '[] button "Add New User"'),
            )
        ],
        users,
    ),
    Job(
        "edit posts found by search",
        "/wp-admin/edit.php",
        "Search for the post {{title}}. With Quick Edit, tick the category {{category}} and set the status {{status}}. "
        "Allow comments: {{comments}}.",
        "title,category,status,comments",
        [
            row("Monitor policy,News,Published,no", "publish|closed|News"),
            row("Printer news,News archive,Pending Review,yes", "pending|open|News archive"),
            row("Printer news again,Événements,Published,No", "publish|closed|Événements"),
            row("Café opens,,published,x", "publish|open|"),
            row("Invoice INV-1 explained,news,,FALSE", "draft|closed|News"),
            row("Window broken,News,Draft,no", None),
            row("Door badges,News,Draft,", "draft|open|News"),
            row("Straße closed,Événements,Pending Review,0", "pending|closed|Événements"),
            row("Phone list,Sports,Published,no", None),
            row("vpn guide,News archive,Published,1", "publish|open|News archive", key="VPN guide"),
            row("Invoice INV-12 explained,News,Published,yes", "publish|open|News"),
        ],
        [
            reply(("type", '[] searchbox "Search Posts:"', "Monitor policy"), ("click", '[] button "Search Posts"')),
            *one_by_one(("hover", "“Monitor policy” (Edit)"), ("click", "Quick edit “Monitor policy” inline")),
            reply(
                ("check", "News"), ("uncheck", "Allow Comments"), ("select", "Status", "Published"), ("click", "Update")
            ),
        ],
        posts,
    ),
    Job(
        "add categories, then describe them",
        "/wp-admin/",
        "Under Posts, add the category {{name}} below {{parent}}. Then open it and give it the description {{text}}.",
        "name,parent,text",
        [
            row("Office life,News,All sites", "News|All sites"),
            row("Office,News archive,Planning", "News archive|Planning"),
            row("Zürich,Événements,Second floor", "Événements|Second floor"),
            row("Uncategorized,,Taken", None),
            row("Q3/Q4,news,Budget & staff", "News|Budget & staff"),
            row("Someday,,No parent", "|No parent"),
            row("2.0,News,", "News|"),
            row("Orphans,Sports,None", None),
            row("R&D,News archive,Lab notes", "News archive|Lab notes"),
            row('"Lee, Lee",News,Partners', "News|Partners"),
            row("Desks,Office life,Third level", "Office life|Third level"),
        ],
        [
            *one_by_one(("click", '[] link "Posts"'), ("click", '[] link "Categories"')),
            reply(
                ("type", '[] textbox "Name"', "Office life"),
                ("select", '[] combobox "Parent Category"', "News"),
                ("click", '[] button "Add New Category"'),
            ),
            reply(("click", "“Office life” (Edit)")),
            reply(("type", "Description", "All sites"), ("click", "Update")),
        ],
        categories,
    ),
]
