from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from offline_eval import Series
from offline_eval.report import Index, Setup, evaluate, html, summary
from tests.serving import Served, wait_until

HOSTILE = '</script><img src=x onerror="throw 1"><b>'
SIZE, SPIKE = 300_000, 250_001


@pytest.fixture(scope="module")
def opened(program):
    """Opens a file offline, or a URL, in a zone far from the data's. Any error or other request fails."""
    from playwright.sync_api import sync_playwright

    @contextmanager
    def page_of(path):
        with browser.new_context(offline=not isinstance(path, str), timezone_id="Asia/Tokyo") as context:
            page, problems = context.new_page(), []
            address, allowed = (
                (path, path.partition("/v1/")[0]) if isinstance(path, str) else (path.as_uri(), "file:")
            )
            page.on("pageerror", problems.append)
            page.on(
                "request", lambda request: request.url.startswith(allowed) or problems.append(request.url)
            )
            page.goto(address, timeout=120_000)
            yield page
            assert not problems

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield page_of
        browser.close()


def pump(size=SIZE, spike=SPIKE):
    values = np.random.default_rng(0).normal(size=(size, 2))
    values[spike, 1] = -40
    times = (np.datetime64("2025-01-01", "ns") + np.arange(size) * np.timedelta64(1, "s")).astype(np.int64)
    return Series(
        HOSTILE, values, ("flow", HOSTILE), times, values[:, 1] == -40, np.abs(values).max(axis=1) / 3
    )


def test_the_page_opens_offline_keeps_the_spike_and_zooms_to_single_samples(opened, tmp_path):
    report = evaluate(pump(), Setup(timezone="Europe/Berlin"))
    (tmp_path / "r.html").write_text(html(report), encoding="utf-8")
    assert (tmp_path / "r.html").stat().st_size < 10e6
    with opened(tmp_path / "r.html") as page:
        page.wait_for_selector("#curves .legend")
        assert page.inner_text("h1") == f"Set the threshold to {report.calibration.recommended.threshold}"
        assert page.inner_text(".subject") == HOSTILE
        assert HOSTILE in page.locator(".annotation-text").all_text_contents()
        assert page.locator("#curves .legend .traces").count() == len(report.calibration.candidates) + 1
        line = page.evaluate("timeline.data[0]")
        assert len(line["y"]) < 30_000
        assert line["x"][line["y"].index(-40)] == "2025-01-03T22:26:41.000"

        row = page.locator("#alerts tr", has_text="2025-01-03 22:26:41")
        assert row.locator(".blame").inner_text().startswith(HOSTILE)
        row.locator("button").click()
        page.wait_for_function("timeline.data[0].y.length < 400")
        assert (
            page.evaluate("timeline.data[0].y") == report.series.values[SPIKE - 151 : SPIKE + 152, 1].tolist()
        )

        area = page.locator("#timeline .nsewdrag").first

        def zoom_out():  # on a busy machine, two clicks can land too far apart to count as one double click
            area.dblclick(delay=30, force=True)
            page.wait_for_timeout(1000)
            return page.evaluate("timeline.data[0].y.length > 2000")

        wait_until(zoom_out)
        box = area.bounding_box()
        page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + 30)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 30, steps=4)
        page.mouse.up()
        page.wait_for_function("timeline.data[0].x[0] > '2025-01-03T18'")
        assert -40 in page.evaluate("timeline.data[0].y")


def test_the_pages_of_many_streams_share_one_script(opened, tmp_path):
    names = ["../../x", "Pump", "pump", HOSTILE]
    index = Index(tmp_path / "all #1.html")
    for name in names:
        report = evaluate(replace(pump(3000, 2500), name=name, timestamps=None))
        index.add(report, summary(report))
    index.finish({"young": "still warming"})
    sizes = sorted(file.stat().st_size for file in (tmp_path / "all #1_files").iterdir())
    assert len(sizes) == len(names) + 1
    assert sizes[-2] < 500_000
    with opened(tmp_path / "all #1.html") as page:
        assert page.locator("#verdict tbody th").all_inner_texts() == names
        assert "still warming" in page.inner_text("#skipped")
        page.fill("#search", "../")
        page.locator("#verdict tbody a:visible").click()
        page.wait_for_selector("#timeline .scatterlayer .trace")
        assert page.inner_text(".subject") == "../../x"
        page.get_by_text("All streams").click()
        page.wait_for_selector("#search")


def test_the_served_page_shows_the_band_takes_a_budget_applies_it_and_links_back(opened, tmp_path):
    name, values = f"a/b?{HOSTILE}", np.random.default_rng(0).normal(size=6000)
    values[5000] = 12
    with Served(tmp_path, "--detector", "spc") as service:
        assert service.put(name, threshold=2).ok and service.post(name, values).ok
        service.settled(name)
        with opened(service.url + service.path(name, "/report")) as page:
            page.set_default_timeout(120_000)
            page.wait_for_selector("#timeline .legend >> text=Expected range")
            assert page.inner_text("h1") == "Keep the threshold at 2"
            assert page.inner_text(".sentence").startswith("12, where -")
            assert not page.locator("#apply").count()
            page.fill("[name=budget]", "1 per 1000 samples")
            page.click("text=Update the report")
            page.click("#apply")
            page.wait_for_selector("text=The threshold is now")
            assert page.inner_text("h1") == f"Set the threshold to {service.stream(name)['threshold']}"
            back = page.get_by_text("Back to the stream").evaluate(
                "a => [a.pathname, new URL(a).searchParams.get('stream')]"
            )
            assert back == ["/", name]
