"""What a command of `bucle browse` adds to the same call over MCP."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable

from stage import BUCLE, Json, Stage, table

CALLS = 200


def milliseconds(call: Callable[[], object]) -> float:
    began = time.monotonic()
    call()
    return 1000 * (time.monotonic() - began)


def main() -> None:
    pipe = subprocess.PIPE
    with (
        Stage(lambda *_: "") as stage,
        subprocess.Popen([BUCLE, "mcp", "--allow", stage.url], stdin=pipe, stdout=pipe) as mcp,
    ):

        def ask(method: str, **params: Json) -> None:
            assert mcp.stdin and mcp.stdout
            mcp.stdin.write(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
            )
            mcp.stdin.flush()
            assert not json.loads(mcp.stdout.readline())["result"].get("isError")

        def browse(*words: str) -> None:
            subprocess.run([BUCLE, "browse", "--session", "bench", *words], check=True, capture_output=True)

        ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        ask("tools/call", name="browser_navigate", arguments={"url": f"{stage.url}/form"})
        browse("open", f"{stage.url}/form")
        try:
            ways = [lambda: ask("tools/call", name="browser_snapshot"), lambda: browse("snapshot")]
            times = [[milliseconds(way) for way in ways] for _ in range(CALLS)]
        finally:
            browse("close")
    over_mcp, from_shell = (statistics.median(column) for column in zip(*times, strict=True))
    table(
        ["Over MCP, ms", "From a shell", "Added"],
        [[f"{it:.1f}" for it in (over_mcp, from_shell, from_shell - over_mcp)]],
    )


if __name__ == "__main__":
    main()
