"""The same five jobs through `bucle mcp` and through Playwright MCP: time per call, and tokens per job."""

import asyncio
import json
import os
import re
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from mcp import Client, StdioServerParameters
from stage import BUCLE, CHROMIUM, Json, table
from tokenizers import Tokenizer
from tokens import PASSWORD, SIGN_IN, TOKENIZER, serving

ROUNDS = 3
PLAYWRIGHT_MCP = os.environ.get("PLAYWRIGHT_MCP", "playwright-mcp")


@dataclass
class Agent:
    """Finds its references as a model would: in what it has been told."""

    client: Client
    folder: str
    origin: str
    told: list[str] = field(default_factory=list)
    #: Each call's tool, and its milliseconds.
    times: list[tuple[str, float]] = field(default_factory=list)
    unread_file: Path | None = None

    async def use(self, tool: str, **arguments: Json) -> None:
        began = time.monotonic()
        result = await self.client.call_tool(f"browser_{tool}", arguments)
        self.times.append((tool, 1000 * (time.monotonic() - began)))
        text = "\n".join(part.text for part in result.content if part.type == "text")
        if result.is_error:
            raise RuntimeError(f"{tool}: {text}")
        self.told.append(text)
        if link := re.search(r"\[Snapshot\]\((.+)\)", text):
            self.unread_file = Path(self.folder, link[1])

    def look(self) -> None:
        """Playwright MCP puts the page into a file. That counts only when the job needs to read it."""
        if self.unread_file:
            self.told.append(self.unread_file.read_text())
            self.unread_file = None

    def target(self, role: str, name: str, after: str = "") -> str:
        self.look()
        named = f' "[^"]*{name}[^"]*"' if name else ""
        pattern = rf"\[(e\d+)\] {role}{named}|{role}{named}.*?\[ref=(\w+)\]"
        for text in reversed(self.told):
            if after in text and (found := re.search(pattern, text[text.index(after) :], re.IGNORECASE)):
                return found[1] or found[2]
        raise LookupError(f"no {role} {name} in:\n{self.told[-1]}")

    async def open(self, path: str) -> None:
        await self.use("navigate", url=self.origin + path)

    async def click(self, role: str, name: str, after: str = "") -> None:
        await self.use("click", target=self.target(role, name, after))

    async def fill(self, values: dict[str, str]) -> None:
        fields = [
            {"target": self.target("textbox", name), "name": name, "type": "textbox", "value": value}
            for name, value in values.items()
        ]
        await self.use("fill_form", fields=fields)


async def add_customer(agent: Agent) -> None:
    await agent.open("/admin/shop/customer/add/")
    await agent.fill({"Name": "Ada", "Email": "ada@example.test", "City": "Turin"})
    await agent.click("button", "Save")


async def delete_line(agent: Agent) -> None:
    await agent.open("/admin/shop/invoice/2/change/")
    await agent.click("checkbox", "", after="Nuts")
    await agent.click("button", "Save")


async def delete_customer(agent: Agent) -> None:
    await agent.open("/admin/shop/customer/2/change/")
    await agent.click("(?:link|button)", "Delete")
    await agent.click("button", "Yes, I")


async def file_issue(agent: Agent) -> None:
    await agent.open("/ann/widgets/issues")
    await agent.click("link", "New Issue")
    await agent.fill({"Title": "Broken", "Leave a comment": "It is."})
    await agent.click("button", "Create Issue")


async def filter_rows(agent: Agent) -> None:
    await agent.open("/data/parcels")
    await agent.use("select_option", target=agent.target("combobox", ""), values=["state"])
    await agent.use("type", target=agent.target("textbox", ""), text="lost", submit=True)


@dataclass
class Job:
    name: str
    application: str
    do: Callable[[Agent], Awaitable[None]]
    # Gives 1 once the job is done. Without one, the last page has to tell.
    proof: str | None


JOBS = [
    Job("add a customer", "django", add_customer, "SELECT count(*) FROM shop_customer WHERE name = 'Ada'"),
    Job("delete a line", "django", delete_line, "SELECT count(*) = 2 FROM shop_line WHERE invoice_id = 2"),
    Job("delete a customer", "django", delete_customer, "SELECT count(*) = 0 FROM shop_customer WHERE id = 2"),
    Job("file an issue", "gitea", file_issue, "SELECT count(*) FROM issue WHERE name = 'Broken'"),
    Job("filter a table", "datasette", filter_rows, None),
]


def server_for(name: str, origin: str, folder: str) -> StdioServerParameters:
    command = [BUCLE, "mcp", "--allow", origin, "--strict-network"]
    if name != "Bucle":
        browser = ["--headless", "--isolated", "--no-sandbox", "--executable-path", CHROMIUM]
        command = [PLAYWRIGHT_MCP, *browser, "--viewport-size", "1280x900", "--allowed-origins", origin]
    return StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ), cwd=folder)


def check(job: Job, agent: Agent, data: str) -> None:
    if job.proof is None:
        is_done = "63 rows where state" in "".join(agent.told)
    else:
        with closing(sqlite3.connect(Path(data, "data.db"))) as database:
            is_done = database.execute(job.proof).fetchone() == (1,)
    if not is_done:
        raise RuntimeError(f"the job to {job.name} was not done:\n{agent.told[-1]}")


async def do_jobs(name: str, application: str) -> tuple[dict[str, Agent], str]:
    """Signing in, and with it the browser's start, is not counted. Also returns the list of tools."""
    agents = {}
    with tempfile.TemporaryDirectory() as folder, serving(application, folder) as origin:
        async with Client(server_for(name, origin, folder), mode="legacy") as client:
            tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in (await client.list_tools()).tools]
            doorman = Agent(client, folder, origin)
            await doorman.open(SIGN_IN.get(application, "/"))
            if application in SIGN_IN:
                await doorman.fill({"Username": "ann"})
                await doorman.use("type", target=doorman.target("textbox", "Password"), text=PASSWORD, submit=True)
            for job in (job for job in JOBS if job.application == application):
                agent = agents[job.name] = Agent(client, folder, origin)
                await job.do(agent)
                agent.look()
                check(job, agent, folder)
    return agents, json.dumps(tools, separators=(",", ":"))


async def main() -> None:
    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    servers = ["Bucle", "Playwright MCP"]
    times: dict[tuple[str, str], list[float]] = {}
    by_tool: dict[str, dict[str, list[float]]] = {}
    tokens: dict[tuple[str, str], int] = {}
    for application in list(dict.fromkeys(job.application for job in JOBS)) * ROUNDS:
        for server in servers:
            agents, tools = await do_jobs(server, application)
            tokens["the list of tools", server] = len(tokenizer.encode(tools).ids)
            for job, agent in agents.items():
                times.setdefault((job, server), []).append(statistics.mean(took for _, took in agent.times))
                for tool, took in agent.times:
                    by_tool.setdefault(tool, {}).setdefault(server, []).append(took)
                tokens[job, server] = len(tokenizer.encode("\n".join(agent.told)).ids)

    def compared(ours: float, theirs: float) -> list[str]:
        return [f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}"]

    rows = []
    for job in [*(job.name for job in JOBS), "the list of tools"]:
        medians = [statistics.median(times[job, server]) for server in servers if (job, server) in times]
        timed = compared(*medians) if medians else [""] * 3
        rows.append([job, *timed, *compared(*(tokens[job, server] for server in servers))])
    table(["Job", "Bucle, ms per call", "Playwright MCP", "Ratio", "Bucle, tokens", "Playwright MCP", "Ratio"], rows)
    rows = [[tool, *compared(*(statistics.median(took[it]) for it in servers))] for tool, took in by_tool.items()]
    table(["Tool", "Bucle, ms", "Playwright MCP", "Ratio"], rows)


if __name__ == "__main__":
    asyncio.run(main())
