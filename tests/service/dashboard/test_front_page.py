import asyncio
import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager

import aiohttp
import numpy as np
import pytest
from aiohttp import web
from playwright.sync_api import expect
from yarl import URL

from tests.service.dashboard.conftest import TOKEN
from tests.serving import Served, wait_until

PREFIX = "/plant/monitor"


@contextmanager
def proxied(upstream):
    """The address of a reverse proxy that serves `upstream` under PREFIX, and nothing else."""

    async def forward(request):
        url = URL(upstream + request.raw_path.removeprefix(PREFIX), encoded=True)
        try:
            async with aiohttp.request(
                request.method, url, headers=request.headers, data=await request.read()
            ) as answer:
                return web.Response(status=answer.status, headers=answer.headers, body=await answer.read())
        except aiohttp.ClientError:
            return web.Response(status=502, text="<h1>Bad Gateway</h1>")

    app = web.Application()
    app.router.add_route("*", PREFIX + "/{rest:.*}", forward)
    runner, loop = web.AppRunner(app), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    try:
        run(runner.setup())
        run(web.TCPSite(runner, "127.0.0.1", 0).start())
        yield f"http://127.0.0.1:{runner.addresses[0][1]}{PREFIX}"
    finally:
        run(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def test_from_empty_through_an_outage_with_a_token_behind_a_proxys_prefix(visit, tmp_path, program):
    with Served(tmp_path, "--detector", "spc", "--token", TOKEN) as service, proxied(service.url) as url:
        assert service.request("GET", "/").status_code == 401
        page = visit(url)
        expect(page.get_by_role("heading", name="No streams yet")).to_be_visible()
        recipe = page.locator("#recipes pre").first.inner_text()
        assert recipe.startswith(f"curl {url}/v1/")
        program("curl")
        assert TOKEN not in page.content()
        subprocess.run(f"{recipe} -sf", shell=True, check=True, env=os.environ | {"MONITOR_TOKEN": TOKEN})
        expect(page.get_by_role("heading", name="Nothing is being watched")).to_be_visible()
        expect(page.locator("#watching")).to_contain_text("Watching 0 of 1 stream: 1 warming up.")
        expect(page.locator("#streams .status")).to_contain_text("3 of 1,000 samples")
        expect(page.locator("#recipes pre").first).to_be_visible()

        page.get_by_role("link", name="pump-1").click()
        expect(page.locator("#period")).to_contain_text("by sample index")
        assert page.evaluate("plot.data.find(trace => trace.name === 'value').y") == [20.1, 20.4, 19.9]
        assert page.url == f"{url}/?stream=pump-1"
        page.get_by_role("button", name="Mark a missed incident").click()
        page.get_by_label("First sample").fill("1")
        page.get_by_label("Last sample").fill("2")

        service.kill()
        expect(page.locator("#trouble")).to_contain_text("the service cannot be reached (HTTP 502)")
        assert page.title().startswith("Not current")
        page.get_by_role("button", name="Mark as missed").click()
        expect(page.locator("#refusal")).to_contain_text("Not saved")

        service.start()
        expect(page.locator("#trouble")).to_be_hidden()
        page.get_by_role("button", name="Mark as missed").click()
        expect(page.locator("#marks a")).to_have_text("1 to 2")


def test_ten_thousand_streams_are_listed_worst_first_some_at_a_time_and_searched(service, visit):
    lines = "\n".join(f"load,host=web-{k:04} value=1" for k in range(10_000))
    assert service.request("POST", "/write", data=lines).status_code == 204
    for name, last in (("a quiet one", 0), ("b mild", 2.5), ("c grave", 50)):
        service.post(name, [*np.random.default_rng(0).uniform(-1, 1, 200), last])
        service.settled(name)
    wait_until(lambda: service.get("/v1/alerts")["total"] == 2)

    page = visit(service.url)
    names = page.locator("#streams .name")
    expect(names).to_have_count(50)
    assert names.all_inner_texts()[:3] == ["c grave", "b mild", "a quiet one"]
    expect(page.locator("#headline")).to_have_text("2 open incidents")
    expect(page).to_have_title("(2) sigmawatch")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#more-streams")).to_contain_text("100 of 10,003")
    assert len(set(names.all_inner_texts())) == 100
    page.get_by_label("Severity").select_option("warning")
    expect(page.locator("#incidents a.name")).to_have_text(["c grave"])
    page.locator("#incidents").get_by_role("link", name="c grave").click()

    page.get_by_label("Search streams").fill("WEB-987 load")
    expect(names).to_have_count(10)
    expect(page.locator("#incident-summary")).to_contain_text("c grave: 50, where")
    page.reload()
    expect(names).to_have_count(10)
    expect(page.get_by_label("Search streams")).to_have_value("WEB-987 load")
    page.go_back()
    expect(page.get_by_label("Severity")).to_have_value("warning")
    page.get_by_label("Search streams").fill("nothing")
    expect(page.locator("#streams")).to_contain_text("No stream has these words")


def test_streams_of_one_metric_are_told_apart_by_the_labels_that_differ(service, visit):
    shared = f'container="app",id="/kubepods/{"burstable/" * 20}"'
    for pod in ("web-1", "web-2"):
        service.post(f'container_memory{{{shared},pod="{pod}"}}', [1])
    page = visit(service.url)
    page.get_by_label("Search streams").fill("container_memory")
    expect(page.locator("#streams .own")).to_have_text(['pod="web-1"', 'pod="web-2"'])


def test_a_service_that_cannot_watch_says_why_and_never_that_all_is_quiet(visit, tmp_path):
    with Served(tmp_path, "--detector", "spc", "--train", 100, config="max_streams = 2") as service:
        for name in ("a", "b"):
            service.post(name, [-1, 1] * 60)
        page = visit(service.url)
        headline, problems = page.locator("#headline"), page.locator("#problems")
        expect(page.locator("#watching")).to_have_text("Watching 2 streams.")
        expect(headline).to_have_text("All quiet")
        service.request("POST", service.path("b", "/end"))
        expect(page.locator("#watching")).to_have_text("Watching 1 of 2 streams: 1 silent or ended.")

        assert service.post("c", [1]).status_code == 429
        expect(problems).to_contain_text("New streams are being refused")
        expect(headline).to_have_text("Needs attention")

        service.config.write_text('disk_reserve = "9000000TB"')
        service.process.send_signal(signal.SIGHUP)
        expect(problems).to_contain_text("the disk is down to its reserve")
        expect(page).to_have_title(re.compile(r"^\(!\)"))


def test_an_error_that_a_link_leads_to_is_a_sentence(service, context):
    page = context.new_page()
    assert page.goto(service.url + service.path("<b>gone</b>", "/report")).status == 404
    assert page.inner_text("body").strip() == "there is no stream '<b>gone</b>'"


def test_the_page_may_run_only_its_own_scripts_and_cannot_be_framed(service):
    policy = service.request("GET", "/").headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
    assert "unsafe" not in "".join(policy)


@pytest.mark.parametrize("file", ["__init__.py", "..%2F__init__.py", "%2Fetc%2Fpasswd"])
def test_no_file_but_the_dashboards_is_served(service, file):
    assert service.request("GET", f"/dashboard/{file}").status_code == 404


def test_a_file_that_the_browser_has_is_not_sent_again(service):
    tag = service.request("HEAD", "/dashboard/plotly.min.js").headers["ETag"]
    again = service.request("GET", "/dashboard/plotly.min.js", headers={"If-None-Match": tag})
    assert again.status_code == 304
