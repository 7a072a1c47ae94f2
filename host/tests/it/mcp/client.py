"""Puts MCP's official Python client at the tests' disposal: a JSON line in for each call, and one out."""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

setup = json.loads(sys.argv[1])
asked = []


async def ask_person(_, question):
    asked.append(question.message)
    if setup["person"] == "decline":
        return types.ElicitResult(action="decline")
    forms = {"accept": {"approve": True}, "untick": {"approve": False}, "unseen": {}}
    return types.ElicitResult(action="accept", content=forms[setup["person"]])


async def answer(client, order):
    if order["tool"] is None:
        tools = (await client.list_tools()).tools
        listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
        return {"tools": listed, "version": client.protocol_version, "instructions": client.instructions}
    progress = []

    async def note(_progress, _total, message):
        progress.append(message)

    asked.clear()
    call = client.call_tool(order["tool"], order["arguments"], progress_callback=note)
    try:
        result = await asyncio.wait_for(call, order["patience"])
    except TimeoutError:
        return {"gave_up": True}
    except MCPError as error:
        return {"protocol_error": str(error)}
    text = "\n".join(part.text for part in result.content if part.type == "text")
    images = [part.data for part in result.content if part.type == "image"]
    return {"error": result.is_error, "text": text, "images": images, "progress": progress, "asked": asked}


async def main():
    if "url" in setup:
        headers = {"Authorization": f"Bearer {setup['token']}"}
        http = httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False)
        server = streamable_http_client(setup["url"], http_client=http)
    else:
        server = StdioServerParameters(command=setup["command"][0], args=setup["command"][1:], env=dict(os.environ))
    async with Client(server, mode=setup["mode"], elicitation_callback=setup["person"] and ask_person) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(await answer(client, json.loads(line))), flush=True)


asyncio.run(main())
