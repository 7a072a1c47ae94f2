"""The pages, the instant model and the slow relay that all benchmarks share. Everything is on loopback."""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import psutil

BUCLE = os.environ.get("BUCLE", "bucle")
CHROMIUM = os.environ.get("BUCLE_CHROMIUM") or shutil.which("chromium-headless-shell") or "chromium"
FIELDS = ["Name", "Email", "Street", "City", "Postcode", "Phone"]

Json = Any
Script = Callable[[int, Json], str]


def quotes_page(number: int, last: int) -> str:
    """Ten cards and a pager, 1,700 px tall. Only the last page starts with another author."""
    first = "Ada Lovelace" if number >= last else "Albert Einstein"
    cards = "".join(
        f"<div class=quote style='height:130px;margin:10px;padding:10px;border:1px solid'><p class=text>Line {row} of "
        f"page {number} says something of middling length.</p>by <small class=author>{first}</small> "
        f"<a href=/about>(about)</a><p>Tags: <a href=/a>life</a> <a href=/b>science</a></div>"
        for row in range(10)
    )
    pager = f"<a href='/quotes?page={number + 1}&last={last}'>Next</a>" if number < last else ""
    return f"<h1>Quotes, page {number}</h1>{cards}{pager}"


def form_page(number: int) -> str:
    fields = "".join(f"<p><label>{name} <input name={name} required></label>" for name in FIELDS)
    hidden = f"<input type=hidden name=page value={number + 1}>"
    return f"<h1>Form {number}</h1><form action=/form>{fields}{hidden}<button>Send</button></form>"


def app_page(controls: int) -> str:
    return f"""<h1 id=title></h1><button onclick=draw()>Next</button><table id=grid></table><script>let view = 0;
        function draw() {{ title.textContent = 'View ' + ++view; fetch('/seen'); grid.innerHTML = Array.from(
        {{length: {controls // 4}}}, (_, row) => `<tr><td>Item ${{view}}.${{row}}<td><a href=#${{row}}>Open</a>
        <td><input aria-label="Amount ${{row}}"><td><input type=checkbox aria-label="Pick ${{row}}">
        <td><button>Remove</button>`).join('') }} draw()</script>"""


def nested_page(depth: int) -> str:
    """A thread of replies, each inside the last. A parser stops nesting at 512, so a script builds it."""
    return f"""<main id=thread></main><script>let parent = thread; for (let n = 0; n < {depth}; n++) {{
        parent = parent.appendChild(document.createElement('div'));
        parent.innerHTML = `Reply ${{n}} <a href=#${{n}}>Open</a> <button>Like</button>` }}</script>"""


def table_page(rows: int) -> str:
    row = "<tr><td>{0}<td>Customer number {0}<td>Some Street {0}<td>12.50<td><a href=/row/{0}>Open</a>"
    return "<table><tr><th>Id<th>Name<th>Street<th>Sum<th>" + "".join(map(row.format, range(rows)))


def prose_page(kilobytes: int) -> str:
    paragraph = "<p>" + "Some words of a long report, which goes on. " * 10 + "<a href=#>More</a>"
    return paragraph * (kilobytes * 1000 // len(paragraph))


@dataclass
class Ask:
    at: float
    size: int


class Stage:
    """Serves the pages, and answers the model's n-th request with `script(n, request)`."""

    def __init__(self, script: Script, delay: float = 0) -> None:
        self.asks: list[Ask] = []
        self.visits: list[str] = []
        stage = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                url = urlsplit(self.path)
                query = {key: values[0] for key, values in parse_qs(url.query).items()}
                stage.visits.append(self.path)
                pages: dict[str, Callable[[], str]] = {
                    "/quotes": lambda: quotes_page(int(query.get("page", 1)), int(query.get("last", 10**6))),
                    "/form": lambda: form_page(int(query.get("page", 1))),
                    "/app": lambda: app_page(int(query.get("controls", 2000))),
                    "/nested": lambda: nested_page(int(query["depth"])),
                    "/table": lambda: table_page(int(query["rows"])),
                    "/prose": lambda: prose_page(int(query["kilobytes"])),
                    "/echo": lambda: f"<title>{query['name']}</title><a href='/echo?name={query['name']}-2'>Next</a>",
                    "/frozen": lambda: "<script>for (;;);</script>",
                }
                head = "<!doctype html><meta charset=utf-8><link rel=icon href=data:,>"
                self.answer("text/html", head + pages.get(url.path, str)())

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                stage.asks.append(Ask(time.monotonic(), len(body)))
                message = {"role": "assistant", "content": script(len(stage.asks) - 1, json.loads(body))}
                time.sleep(delay)
                usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
                choice = {"index": 0, "finish_reason": "stop", "message": message}
                self.answer("application/json", json.dumps({"id": "x", "choices": [choice], "usage": usage}))

            def answer(self, kind: str, text: str) -> None:
                body = text.encode()
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, *_: object) -> None:
                """Browsers hang up on idle connections."""

        self.server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.model_flags = ["--model-url", f"{self.url}/v1", "--model", "scripted"]

    def __enter__(self) -> "Stage":
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.server.shutdown()
        self.server.server_close()


@contextmanager
def running(command: Sequence[str], marker: str, env: dict[str, str] | None = None) -> Iterator[tuple[int, str]]:
    """Starts a process and waits for a line with `marker`. Gives its id and the rest of that line."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **(env or {})})
        try:
            while "\n" not in (rest := Path(log.name).read_text().partition(marker)[2]):
                if process.poll() is not None:
                    raise RuntimeError(Path(log.name).read_text())
                time.sleep(0.02)
            yield process.pid, rest.split("\n")[0]
        finally:
            family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
            process.kill()
            process.wait()
            for child in psutil.wait_procs(family, timeout=0.2)[1]:
                child.kill()


@contextmanager
def warm_browser() -> Iterator[str]:
    flags = (
        "--headless --no-sandbox --disable-gpu --remote-debugging-port=0 --no-first-run --hide-scrollbars "
        "--disable-background-networking --disable-component-update --disable-sync --window-size=1280,900"
    )
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [CHROMIUM, *flags.split(), loopback_only, f"--user-data-dir={profile}", "about:blank"]
        with running(command, "DevTools listening on ") as (_, endpoint):
            yield endpoint


def delayed(endpoint: str, round_trip: float) -> str:
    """The same endpoint, behind a relay that holds every byte for half a round trip each way."""
    port, loop = urlsplit(endpoint).port, asyncio.new_event_loop()

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while chunk := await reader.read(1 << 20):
                loop.call_later(round_trip / 2, writer.write, chunk)
        except ConnectionError:
            pass
        loop.call_later(round_trip, writer.close)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return endpoint.replace(f":{port}/", f":{server.sockets[0].getsockname()[1]}/")


def memory(pid: int, browsers: bool = False) -> float:
    """The proportional set size, in MB, of a process and its children: of those that are Chromium, or of the rest."""
    total = 0
    for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
        try:
            total += process.memory_full_info().pss * (("chrom" in process.name()) == browsers)
        except psutil.Error:
            continue
    return total / 1e6


def journal(trace: str) -> list[Json]:
    return [json.loads(line) for line in Path(trace, "journal.jsonl").read_text().splitlines()[1:]]


def spread(seconds: Sequence[float]) -> str:
    low, middle, high = (1000 * value for value in statistics.quantiles(seconds, n=4))
    return f"{middle:.0f} ({low:.0f}-{high:.0f})"


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
