import time

import numpy as np
from playwright.sync_api import expect

from tests.serving import wait_until


def test_an_incident_is_found_by_label_plotted_marked_muted_and_accepted(service, visit):
    times = (time.time() - 60 * np.arange(400)[::-1]).tolist()
    for instance, metrics in (("db-1:9100", ["load", "wait", "<b>io"]), ("db-2:9100", ["fan"])):
        for metric in metrics:
            values = np.random.default_rng(0).uniform(-1, 1, 400)
            values[395 if len(metrics) > 1 else 200 :][:5] = 50
            service.post(
                f'{metric.strip("<b>")}{{instance="{instance}",tag="{metric}"}}', values, timestamps=times
            )
    page = visit(service.url)
    rows = page.locator("#incidents tbody tr")
    expect(rows).to_contain_text(['3 streams instance="db-1:9100"', "ended after"])
    expect(page.locator("#headline")).to_have_text("1 open incident")
    page.locator("#last-day button:not(.idle)").first.click()
    expect(rows).to_contain_text(["fan"])
    expect(rows).to_have_count(1)
    page.go_back()
    page.get_by_label("Search streams").fill('instance="db-1:9100"')
    expect(page.locator("#incidents-title")).to_contain_text("db-1")
    expect(rows).to_have_count(1)

    rows.get_by_role("link").first.click()
    (incident,) = service.get("/v1/incidents", active="true")["incidents"]
    expect(page.locator("#causes .annotation-text")).to_contain_text(["expected band"] * 3)
    links = page.locator("#causes a")
    assert links.evaluate_all("links => links.map(link => link.title)") == incident["streams"]
    assert page.locator("main b").count() == 0

    page.locator("#actions").get_by_role("button", name="Real").click()
    expect(page.locator("#causes [aria-pressed=true]")).to_have_text(["Real"] * 3)
    page.get_by_role("button", name="Mute").click()
    page.get_by_role("dialog").get_by_role("button", name="Mute").click()
    expect(page.locator("#incident-facts")).to_contain_text("muted")
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Accept").click()
    expect(page.locator("#incident-facts")).to_contain_text("ended after")

    page.get_by_role("link", name="sigmawatch").click()
    page.locator("#mutes").get_by_role("button", name="Remove").first.dblclick(delay=150)
    page.get_by_role("button", name="Mute").click()
    page.get_by_role("dialog").get_by_label("Streams").fill('fan instance="db-*"')
    page.get_by_role("dialog").get_by_role("button", name="Mute").click()
    wait_until(lambda: service.stream('fan{instance="db-2:9100",tag="fan"}')["muted"])
    assert len(service.get("/v1/mutes")["mutes"]) == 3
