"""From a hook to pixels, the first paint, long pages, and the page's memory."""

import statistics
import threading
import time
from functools import partial
from itertools import count

from bench.measure import compare, comparisons, fresh_hive, medians, row, table
from tests.support.browser import chromium
from tests.support.hive import bash
from tests.support.shop import Shop

AGENTS, FRAMES_A_SECOND, PROBES, STEADY_SECONDS = 200, 100, 100, 20

# Resolves in the frame after the one that first holds the text, so once that has been painted.
WATCH = """text => { window.painted = new Promise(done => {
    const card = document.querySelector("[data-agent=a0]");
    const observer = new MutationObserver(() => {
        if (!card.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(Date.now())));
    });
    observer.observe(card, {subtree: true, childList: true});
}) }"""


def keep_busy(hive, stop):
    for number in count():
        event = ("PreToolUse", "PostToolUse")[number // AGENTS % 2]
        hive.send(event, agent=f"b{number % AGENTS}", **bash(f"make {number // AGENTS // 2}"))
        if stop.wait(1 / FRAMES_A_SECOND):
            return


def opened(browser, hive):
    page = browser.new_page()
    page.goto(hive.op("sign_in_link"))
    page.wait_for_selector(".card")
    return page


def reload(page):
    page.reload()
    page.wait_for_selector(".card")


def heap_mb(page):
    tools = page.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    return f"{tools.send('Runtime.getHeapUsage')['usedSize'] / 1e6:.2f} MB"


OPEN = """([name, selector]) => new Promise(done => {
    const began = performance.now();
    location.hash = `#/agent/${name}`;
    const look = () => document.querySelector(selector)
        ? requestAnimationFrame(() => setTimeout(() => done(performance.now() - began)))
        : setTimeout(look, 2);
    look();
})"""


def long_pages(browser):
    with fresh_hive() as hive:
        lines = [f"    total_{n} = compute(order, {n}) + tax  # a line\n" for n in range(20_000)]
        files = {f"src/part{n}.py": "".join(lines[n::40]) for n in range(40)}
        Shop(hive).worker(files, name="wide")
        for number in range(10_000):
            if not number % 2500:
                hive.send("Stop", agent="long")
                hive.send("UserPromptSubmit", agent="long")
            for event in ("PreToolUse", "PostToolUse"):
                hive.send(event, agent="long", **bash(f"cat part{number}.txt"))
            hive.send("CostSample", agent="long", usd=0.01)
        page = opened(browser, hive)
        table("Opening an agent", "Measured", "Goal")
        cases = {"10,000 calls": ("long", ".turn li"), "A diff of 20,000 lines": ("wide", ".line")}
        for title, case in cases.items():
            times = []
            for _ in range(7):
                page.evaluate("() => { location.hash = '#/' }")
                page.wait_for_selector(".feed", state="attached")
                times.append(page.evaluate(OPEN, case))
            row(title, f"{statistics.median(times):.0f} ms", "500 ms")
        page.close()


def main():
    with chromium() as browser:
        long_pages(browser)
    with chromium() as browser, fresh_hive() as small, fresh_hive() as large:
        small.fill(1000)
        large.fill(1_000_000)
        pages = [opened(browser, hive) for hive in (large, small)]
        comparisons()
        mine, theirs = medians(15, *(partial(reload, page) for page in pages))
        compare("First paint, a million rows", mine, "a thousand", theirs, "2")
        pages[0].close()

        page, stop, delays = pages[1], threading.Event(), []
        for number in range(AGENTS):
            small.send("UserPromptSubmit", agent=f"b{number}")
        (busy := threading.Thread(target=keep_busy, args=[small, stop])).start()
        for number in range(PROBES):
            page.evaluate(WATCH, text := f"cat probe{number}.txt")
            began = time.time()
            small.shim("PreToolUse", bash(text), agent="a0", engine="generic")
            delays.append(page.evaluate("() => window.painted") - 1000 * began)
        heaps = [heap_mb(page)]
        for _ in range(2):
            time.sleep(STEADY_SECONDS)
            heaps.append(heap_mb(page))
        stop.set()
        busy.join()
        table(f"{AGENTS} busy agents, {FRAMES_A_SECOND} frames a second", "Measured", "Goal")
        row("Hook to pixels, median", f"{statistics.median(delays):.0f} ms", "")
        row(
            "Hook to pixels, 95th percentile",
            f"{statistics.quantiles(delays, n=20)[-1]:.0f} ms",
            "100 ms",
        )
        row(f"The page's heap, every {STEADY_SECONDS} s", ", ".join(heaps), "flat")
