"""What the outline of a real page costs, in tokens."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stage import BUCLE, Json, Stage, running
from tokenizers import Tokenizer

ROOT = Path(__file__).parent.parent
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PASSWORD = "correct-horse-9"
SIGN_IN = {"django": "/admin/login/", "gitea": "/user/login"}
PAGES = {
    "django": ["/admin/", "/admin/shop/invoice/", "/admin/shop/invoice/2/change/", "/admin/shop/customer/"],
    "gitea": ["/", "/ann/widgets", "/ann/widgets/issues", "/ann/widgets/issues/3"],
    "datasette": ["/data", "/data/parcels?state=lost", "/data/parcels"],
    "manual": ["/book/ch04-01-what-is-ownership.html", "/std/collections/struct.HashMap.html"],
}


@contextmanager
def serving(name: str, data: str | None = None) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    with ExitStack() as stack:
        if name == "manual":
            manual = (
                subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip() + "/share/doc/rust/html"
            )
            server = [sys.executable, "-u", "-m", "http.server", port, "--bind", "127.0.0.1", "--directory", manual]
            stack.enter_context(running(server, "Serving HTTP"))
        else:
            folder = data or stack.enter_context(tempfile.TemporaryDirectory())
            server = [os.environ["APPS_PYTHON"], str(ROOT / "host/tests/apps/serve.py"), name, folder, port]
            stack.enter_context(running(server, "the data is"))
        yield f"http://127.0.0.1:{port}"


def outlines(name: str, origin: str) -> list[str]:
    """The outline in the prompt, for each of an application's pages."""
    sign_in = [("type", "Username", "ann"), ("type", "Password", "{{PW}}"), ("press", None, "Enter")]
    moves = [*sign_in * (name in SIGN_IN), *(("navigate", None, page) for page in PAGES[name]), ("done", None, None)]
    prompts: list[str] = []

    def script(number: int, request: Json) -> str:
        prompts.append(request["messages"][1]["content"][0]["text"])
        return json.dumps(dict(zip(["action", "target", "value"], moves[number], strict=True)))

    with Stage(script) as stage:
        flags = ["--url", origin + SIGN_IN.get(name, "/"), "--secret", f"PW@{origin}", "--strict-network"]
        command = [BUCLE, "run", "task", "--set", "instruction=Look.", *flags, *stage.model_flags]
        subprocess.run(command, env={**os.environ, "PW": PASSWORD}, check=True, capture_output=True)
    return [prompt[prompt.index("\nOutline:\n") :] for prompt in prompts[-len(PAGES[name]) :]]


def main() -> None:
    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    print("| Application | Page | Tokens |\n|---|---|---|")
    for name, pages in PAGES.items():
        with serving(name) as origin:
            texts = outlines(name, origin)
        for page, text in zip(pages, texts, strict=True):
            print(f"| {name} | `{page}` | {len(tokenizer.encode(text).ids):,} |", flush=True)


if __name__ == "__main__":
    main()
