"""The loops that Bucle is measured against: rivals.py NAME BROWSER START_URL MODEL_URL."""

import asyncio
import base64
import itertools
import json
import os
import sys
import urllib.request
from typing import Any

VIEWPORT = {"width": 1280, "height": 900}


def ask(model_url: str, png_base64: str, outline: str = "") -> Any:
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png_base64}"}}
    content = [{"type": "text", "text": f"Choose one action, as JSON.{outline}"}, image]
    body = json.dumps({"model": "scripted", "messages": [{"role": "user", "content": content}]}).encode()
    with urllib.request.urlopen(f"{model_url}/chat/completions", body) as answer:
        return json.loads(json.load(answer)["choices"][0]["message"]["content"])


def baseline(endpoint: str, url: str, model_url: str) -> None:
    """The loop that people write first: a full-page PNG, the first match by text, then `networkidle`."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.connect_over_cdp(endpoint).new_page(viewport={"width": 1280, "height": 900})
        page.goto(url)
        while (reply := ask(model_url, base64.b64encode(page.screenshot(full_page=True)).decode()))["action"] != "done":
            target = page.get_by_text(reply["target"]).first
            if reply["action"] == "type":
                target.fill(reply["value"])
            else:
                target.click()
            page.wait_for_load_state("networkidle")


def aria(endpoint: str, url: str, model_url: str) -> None:
    """A careful loop on Playwright: an ARIA snapshot and a viewport PNG for each step, and no wait after a scroll."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.connect_over_cdp(endpoint).new_page(viewport={"width": 1280, "height": 900})
        page.goto(url)
        while True:
            outline = page.locator("body").aria_snapshot()
            reply = ask(model_url, base64.b64encode(page.screenshot()).decode(), outline)
            if reply["action"] == "done":
                return
            if reply["action"] == "scroll":
                page.mouse.move(640, 450)
                page.mouse.wheel(0, 720 if reply["value"] == "down" else -720)
            elif reply["action"] == "type":
                page.get_by_label(reply["target"]).first.fill(reply["value"])
            elif reply["action"] == "press":
                page.keyboard.press(reply["value"])
                page.wait_for_url(lambda now: "login" not in now)
            else:
                page.goto(reply["value"])


def bare(endpoint: str, url: str, model_url: str) -> None:
    """The floor: a fast viewport PNG and real input, with no check and no wait but for `load`."""
    from websockets.sync.client import connect

    with connect(endpoint, max_size=None, compression=None) as socket:
        ids = itertools.count(1)
        session: dict[str, str] = {}
        events: list[str] = []

        def receive() -> Any:
            message = json.loads(socket.recv(timeout=60))
            events.append(message.get("method", ""))
            return message

        def call(method: str, **params: object) -> Any:
            socket.send(json.dumps({"id": (sent := next(ids)), "method": method, "params": params, **session}))
            return next(message for message in iter(receive, None) if message.get("id") == sent)["result"]

        def wait_for_load() -> None:
            while "Page.loadEventFired" not in events:
                receive()

        context = call("Target.createBrowserContext", disposeOnDetach=True)
        target = call("Target.createTarget", url="about:blank", **context)
        session.update(call("Target.attachToTarget", flatten=True, **target))
        call("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, mobile=False, **VIEWPORT)
        call("Page.enable")
        events.clear()
        call("Page.navigate", url=url)
        wait_for_load()
        while (reply := ask(model_url, call("Page.captureScreenshot", optimizeForSpeed=True)["data"]))[
            "action"
        ] != "done":
            events.clear()
            find = (
                f"{{ const it = [...document.querySelectorAll('a, button, label')].find((it) => it.textContent.trim()"
                f" === {json.dumps(reply['target'])}); it.scrollIntoViewIfNeeded(); it.control?.focus();"
                " const box = it.getBoundingClientRect(); [box.x + 5, box.y + 5, Boolean(it.href || it.form)] }"
            )
            x, y, navigates = call("Runtime.evaluate", expression=find, returnByValue=True)["result"]["value"]
            if reply["action"] == "type":
                call("Input.insertText", text=reply["value"])
                continue
            for kind in ("mousePressed", "mouseReleased"):
                call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
            if navigates:
                wait_for_load()


def browser_use(endpoint: str, url: str, model_url: str) -> None:
    """As it comes from PyPI, but for whatever would reach beyond loopback."""
    quiet = [
        "ANONYMIZED_TELEMETRY",
        "BROWSER_USE_CLOUD_SYNC",
        "BROWSER_USE_VERSION_CHECK",
        "BROWSER_USE_CALCULATE_COST",
    ]
    os.environ.update(dict.fromkeys(quiet, "false"))
    from browser_use import Agent, Browser, ChatOpenAI
    from browser_use.browser.watchdogs.aboutblank_watchdog import AboutBlankWatchdog

    async def no_remote_logo(*_: object) -> None:
        pass

    AboutBlankWatchdog._show_dvd_screensaver_loading_animation_cdp = no_remote_logo

    async def run() -> None:
        browser = Browser(cdp_url=endpoint, enable_default_extensions=False, viewport=VIEWPORT)
        model = ChatOpenAI(model="scripted", base_url=model_url, api_key="none")
        start = [{"navigate": {"url": url}}]
        await Agent("Go on.", llm=model, browser=browser, initial_actions=start, use_judge=False).run(max_steps=100)

    asyncio.run(run())


if __name__ == "__main__":
    LOOPS = {"baseline": baseline, "aria": aria, "bare CDP": bare, "browser-use": browser_use}
    LOOPS[sys.argv[1]](*sys.argv[2:])
