import re
from datetime import datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from monitor.reporting import Request, report_on_stream
from monitor.storage.folder import open_folder
from tests.serving import wait_until

MIDNIGHT = 1_735_689_600 - 19_800  # 2025-01-01 in the browser's zone
MARKUP = '<img src=x onerror="throw 1"><a href="//x">%{y}'


def feed(service, name, size, spikes=(), channels=None, start=0, **fields):
    """Even noise, on which spc is quiet, a sample a second. A spike is an index into the array."""
    values = np.random.default_rng(start).uniform(-1, 1, size if channels is None else (size, channels))
    for spike in spikes:
        values[spike] = 15
    timestamps = (MIDNIGHT + start + np.arange(size)).tolist()
    assert service.post(name, values, timestamps=timestamps, **fields).ok
    service.settled(name)
    return values


def index_of(clock):
    return round((datetime.fromisoformat(clock) - datetime(2025, 1, 1)).total_seconds())


def line(page, name):
    """The points of the first line with this name, by sample index."""
    trace = page.evaluate("name => plot.data.find(trace => trace.name === name)", name)
    return dict(zip(map(index_of, trace["x"]), trace["y"], strict=True))


def boxes(page):
    shapes = page.evaluate("plot.layout.shapes.filter(shape => shape.type === 'rect')")
    return [(index_of(shape["x0"]), index_of(shape["x1"])) for shape in shapes]


def shown(page):
    return [index_of(edge) for edge in page.evaluate("plot.layout.xaxis.range")]


def shows(page, first, last):
    start, end = (f"{index // 3600:02}:{index // 60 % 60:02}:{index % 60:02}" for index in (first, last))
    expect(page.locator("#period")).to_have_text(f"2025-01-01 {start} to {end}")  # then the buttons follow it
    assert shown(page) == [first, last]


def point(page, share):
    page.locator("#plot").scroll_into_view_if_needed()
    box = page.locator("#plot .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + 30, steps=3)


def drag(page, first, last):
    point(page, first)
    page.mouse.down()
    point(page, last)
    page.mouse.up()


def test_a_new_stream_warms_up_and_then_plots_its_values_scores_and_alerts_live(service, visit, name):
    page = visit(service.url, name)
    expect(page.get_by_role("heading", name="No such stream")).to_be_visible()

    feed(service, name, 40)
    expect(page.locator("#condition")).to_contain_text("40 of 100 samples")
    assert page.locator("progress").evaluate("bar => bar.position") == 0.4
    assert page.locator("#report").get_attribute("href") is None
    shows(page, 0, 39)

    feed(service, name, 560, [260], start=40)
    shows(page, 0, 599)
    values, scores = service.logged(name)
    assert list(line(page, "value").values()) == values.tolist()
    np.testing.assert_array_equal(np.array(list(line(page, "score").values()), float), scores)
    logged = service.get(service.path(name, "/scores"))
    assert list(line(page, "expected").values()) == logged["expected"]
    assert page.evaluate("plot.data[0].y") == [*logged["upper"][100:], *logged["lower"][:99:-1], None]
    assert boxes(page) == [(0, 99), (300, 300)]
    assert page.evaluate("plot.data.at(-1).y") == [1, 1]
    point(page, 300 / 599)
    expect(page.locator(".hoverlayer")).to_contain_text(re.compile("2025-01-01 00:05:00.*value : 15"))
    cells = page.locator("#stream-alerts td")
    (found,) = service.alerts(name)
    expect(cells.first).to_have_text("2025-01-01 00:05:00")
    expect(cells.nth(1)).to_have_text(found["severity"])
    expect(cells.nth(2)).to_contain_text(re.compile(rf"peak score {found['peak']:.2f} against 1.*recovered"))
    expect(cells.nth(2)).to_contain_text(found["summary"])

    service.post(name, [0.5], timestamps=[MIDNIGHT + 50])
    expect(page.locator(".annotation-text").first).to_contain_text("late samples")
    assert line(page, "late, unscored") == {50: 0.5}


def test_all_of_the_history_can_be_reached_and_thinning_keeps_a_spike(service, visit, name):
    feed(service, name, 9000, [1001])
    page = visit(service.url, name)
    shows(page, 7000, 8999)
    page.get_by_role("button", name="Earlier").click()
    shows(page, 6000, 7999)
    feed(service, name, 1000, start=9000)
    expect(page.locator("#facts")).to_contain_text("10,000")
    shows(page, 6000, 7999)

    page.locator("#position").fill("3000")
    shows(page, 3000, 4999)
    page.locator("#stream-alerts a").click()
    shows(page, 701, 1301)
    page.reload()
    shows(page, 701, 1301)
    drag(page, 0.25, 0.75)
    expect(page.locator("#period")).to_contain_text(re.compile(r"00:14:1\d to 00:19:1\d"))
    zoomed = shown(page)
    assert zoomed == pytest.approx([851, 1151], abs=2)
    page.reload()
    shows(page, *zoomed)
    page.go_back()
    shows(page, 701, 1301)

    page.get_by_role("button", name="Live").click()
    for first in (8000, 6000, 2000):
        shows(page, first, 9999)
        page.get_by_label("Zoom out").click()
    shows(page, 0, 9999)
    assert len(line(page, "value")) <= 4000
    assert line(page, "value")[1001] == 15


def test_an_alert_from_before_a_hundred_newer_ones_is_still_drawn(service, visit, name):
    values = np.random.default_rng(0).uniform(-1, 1, 60_000)
    values[400::400] = 6
    service.post(name, values, timestamps=(MIDNIGHT + np.arange(60_000)).tolist())
    assert len(service.alerts(name)) == 149
    page = visit(service.url, name)
    shows(page, 58_000, 59_999)
    page.locator("#position").fill("500")
    shows(page, 500, 2499)
    assert sorted(boxes(page)) == [(index, index) for index in range(800, 2500, 400)]


def test_the_blamed_channel_of_many_comes_first_and_its_name_stays_text(service, visit, name):
    names = [f"sensor {k}" for k in range(39)] + [MARKUP]
    values = np.random.default_rng(0).uniform(-1, 1, (700, 40))
    values[200, 7] = values[600, 39] = 15
    service.put(name, threshold=1.5)
    service.post(name, values, channels=names)  # with no timestamps, so that the axis counts samples
    service.settled(name)
    page = visit(service.url, name)
    headings = page.locator(".annotation-text")
    expect(headings.first).to_have_text(f"{MARKUP} \N{MIDDLE DOT} blamed first")
    point(page, 0.5)
    expect(page.locator(".hoverlayer")).to_contain_text(MARKUP[:20])
    assert page.locator("#plot :is(a, img)").count() == 0
    assert page.evaluate("plot.data.find(trace => trace.name?.includes('img')).y") == values[:, 39].tolist()
    assert page.evaluate("plot.layout.xaxis.range") == [0, 699]
    expect(page.locator("#stream-alerts .details")).to_contain_text([f"blames {MARKUP}", "blames sensor 7"])

    page.locator("#stream-alerts a").last.click()
    expect(headings.first).to_contain_text("sensor 7")
    page.get_by_text("5 of 40 channels").click()
    hidden = page.locator("#channels [aria-pressed=false]").first
    picked = hidden.inner_text()
    hidden.click()
    expect(headings.nth(5)).to_have_text(picked)


def test_marks_reach_the_report_as_labels(service, visit, name):
    feed(service, name, 2000, [slice(400, 403), 900])
    page = visit(service.url, name)
    shows(page, 0, 1999)
    newer, older = (page.locator("#stream-alerts tbody tr").nth(row) for row in (0, 1))
    for row, label in ((older, "Real"), (newer, "Real"), (newer, "False")):
        row.get_by_role("button", name=label).click()
        expect(row.get_by_role("button", pressed=True)).to_have_text(label)
    page.get_by_role("button", name="Mark a missed incident").click()
    drag(page, 0.75, 0.7)
    expect(page.get_by_label("First sample")).not_to_have_value("")
    assert int(page.get_by_label("First sample").input_value()) == pytest.approx(1400, abs=3)
    page.get_by_label("First sample").fill("1400")
    page.get_by_label("Last sample").fill("1499")
    page.get_by_role("button", name="Mark as missed").click()
    expect(page.locator("#marks .badge")).to_have_text(["missed incident", "false alert", "real alert"])

    def labelled():
        with open_folder(service.data_dir) as folder:
            return np.flatnonzero(report_on_stream(folder, name, Request()).labels).tolist()

    wait_until(lambda: labelled() == [400, 401, 402, *range(1400, 1500)])
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Calibration report").click()
    expect(opened.value.locator("body")).to_contain_text("Audits of the labels")

    page.bring_to_front()
    older.get_by_role("button", name="Real").click()
    expect(page.locator("#marks .badge")).to_have_count(2)
    page.get_by_role("button", name="Remove").first.dblclick(delay=150)
    expect(page.locator("#marks .badge")).to_have_text(["removed", "false alert"])
    assert service.stream(name)["marks"] == [{"start": 900, "end": 900, "label": "false"}]
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#marks .badge")).to_have_text(["missed incident", "false alert"])


def test_a_stream_learns_from_a_stretch_that_the_user_chooses(service, visit, name):
    feed(service, name, 1000)
    page = visit(service.url, name)
    shows(page, 0, 999)
    page.get_by_role("button", name="Learn from a stretch").click()
    page.get_by_label("First sample").fill("200")
    page.get_by_label("Last sample").fill("699")
    page.get_by_role("button", name="Learn from these").click()
    assert wait_until(lambda: service.stream(name)["reference"]) == {"start": 200, "end": 699}


def test_an_alert_that_grew_after_it_was_marked_keeps_one_mark(service, visit, name):
    feed(service, name, 302, [slice(300, 302)])
    page = visit(service.url, name)
    page.get_by_role("button", name="Real").click()
    expect(page.locator("#marks a")).to_have_text("300 to 301")
    feed(service, name, 400, [slice(0, 2)], start=302)
    expect(page.locator("#stream-alerts")).to_contain_text("recovered")
    expect(page.locator("#stream-alerts [aria-pressed=true]")).to_have_text("Real")
    page.get_by_role("button", name="False").click()
    expect(page.locator("#marks a")).to_have_text(["300 to 303"])


def test_settings_show_their_origins_and_can_be_changed_and_the_stream_relearns(service, visit, name):
    service.put(name, debounce=3)
    feed(service, name, 300)
    page = visit(service.url, name)

    def setting(title):
        return page.locator("#settings tr", has_text=title).locator("td")

    expect(setting("Debounce")).to_have_text(["3", "set for this stream"])
    expect(setting("Warm-up")).to_have_text(["100 samples", "default"])
    page.get_by_role("button", name="Change").click()
    assert {"auto", "mlp"} <= set(page.get_by_label("Detector").locator("option").all_inner_texts())
    page.get_by_role("dialog").get_by_label("Threshold").fill("0")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#change-error")).to_contain_text("must be a number above 0")
    for title, text in (("Debounce", ""), ("Threshold", "1.75"), ("Upper", "7.1"), ("Silent", "2h")):
        page.get_by_role("dialog").get_by_label(title).fill(text)
    page.get_by_role("button", name="Save").click()
    expect(setting("Threshold")).to_have_text(["1.75", "set for this stream"])
    expect(setting("Silent").first).to_have_text("2 h")
    assert service.stream(name)["max"] == 7.1
    expect(setting("Debounce")).to_have_text(["1", "default"])

    methods = []
    page.on("request", lambda request: methods.append(request.method))
    page.get_by_role("button", name="Relearn").click()  # the question is dismissed
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Relearn").click()
    expect(page.locator("#condition")).to_contain_text("0 of 100 samples")
    assert (service.stream(name)["generation"], methods.count("POST")) == (1, 1)


def test_the_dialog_names_its_stream_closes_with_it_and_never_makes_it_again(service, visit, name):
    other = f"{name}-b"
    for each in (name, other):
        feed(service, each, 5)
    page = visit(service.url, name)
    dialog = page.get_by_role("dialog")

    def change_other():
        page.locator("#streams").get_by_text(other).click()
        expect(page.locator("#name")).to_have_text(other)
        page.get_by_role("button", name="Change").click()
        expect(dialog.get_by_role("heading")).to_have_text(f"Settings of {other}")

    change_other()
    page.go_back()
    expect(dialog).to_be_hidden()

    change_other()
    page.route("**/v1/status?", lambda _: None)  # so that the page does not hear of the deletion
    page.wait_for_event("request", lambda request: "status" in request.url)
    service.request("DELETE", service.path(other))
    dialog.get_by_label("Threshold").fill("2")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#change-error")).to_contain_text("there is no stream")
    assert service.request("GET", service.path(other)).status_code == 404


def test_a_click_lands_on_the_row_that_was_aimed_at_whatever_has_arrived_since(service, visit, name):
    feed(service, name, 400, [200])
    page = visit(service.url, name)
    shows(page, 0, 399)
    page.get_by_role("button", name="False").hover()
    feed(service, name, 400, [200], start=400)
    service.request("POST", service.path(name, "/relearn"))  # which puts a note above the table
    expect(page.locator("#stream-alerts tbody tr")).to_have_count(2)
    expect(page.locator("#condition")).to_contain_text("Warming up")
    page.mouse.down()
    page.mouse.up()
    assert wait_until(lambda: service.stream(name)["marks"]) == [{"start": 200, "end": 200, "label": "false"}]

    page.get_by_label("Search streams").fill(name)
    expect(page.locator("#streams a")).to_have_count(1)
    page.locator("#streams a").hover()
    feed(service, f"{name}-worse", 200, [199])
    expect(page.locator("#streams .name")).to_have_text([name, f"{name}-worse"])
    page.mouse.move(800, 20)
    expect(page.locator("#streams .name")).to_have_text([f"{name}-worse", name])


def test_a_notifications_link_singles_its_alert_out_long_after(service, visit, name):
    feed(service, name, 9000, [1000, 1200, 8000])
    page = visit(service.url, name)
    page.set_viewport_size({"width": 900, "height": 700})
    page.goto(f"{page.url}&at={MIDNIGHT + 1000}.000")
    shows(page, 700, 1300)
    alert = service.alerts(name)[0]
    expect(page.locator("#spotlight")).to_contain_text(f"peak score {alert['peak']:.2f}")
    expect(page.locator("#spotlight .summary")).to_have_text(alert["summary"])
    expect(page.locator("#spotlight")).to_be_in_viewport(ratio=1)
    expect(page.locator("#zone")).to_have_text(re.compile("Asia/(Kolkata|Calcutta)"))
    page.get_by_role("button", name="Live").click()
    shows(page, 7000, 8999)
    expect(page.locator("#spotlight")).to_be_empty()


def test_the_alerts_of_a_stream_that_was_left_cannot_be_marked_on_the_next_ones_page(service, visit, name):
    feed(service, name, 300, [200])
    feed(service, f"{name}-next", 300)
    page = visit(service.url, name)
    expect(page.get_by_role("button", name="Real")).to_be_visible()
    page.route(re.compile(r"/v1/alerts\?.*-next"), lambda _: None)  # never answered
    page.locator("#streams").get_by_text(f"{name}-next").click()
    expect(page.locator("#name")).to_have_text(f"{name}-next")
    assert page.get_by_role("button", name="Real").count() == 0


@pytest.mark.parametrize("width", [360, 900])
def test_in_a_narrow_window_all_of_an_alerts_row_is_in_sight(service, visit, name, width):
    feed(service, name, 300, [(200, 1)], channels=2)
    for stream in (name, None):
        page = visit(service.url, stream)
        page.set_viewport_size({"width": width, "height": 740})
        cells = page.locator("#stream-alerts td" if stream else "#incidents td")
        expect(cells.first).to_be_visible()
        assert (
            max(cells.evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")) < width
        )


def test_any_name_is_text_and_leads_to_its_own_stream(service, visit):
    names = [
        "../../x",
        "<script>",
        'a"b\n',
        "=1+1",
        "température/1",
        "Pump",
        "pump",
        "a&from=1#%2F ?",
        MARKUP,
    ]
    names += ['up{job="<b>",instance="a,b"}']
    for size, name in enumerate(names, 5):
        feed(service, name, size)
    page = visit(service.url, names[0])
    for size, name in enumerate(names, 5):
        page.locator("#streams .name").first.wait_for()
        page.locator("#streams a").evaluate_all(
            "(links, name) => links.find(link => link.title === name).click()", name
        )
        shows(page, 0, size - 1)
        assert page.locator("#name").text_content() == name
    assert page.locator("body :is(script, b, img[src=x])").count() == 0


@pytest.mark.parametrize("serve", ["kafka"], indirect=True)
def test_one_node_of_a_cluster_shows_and_marks_the_streams_of_all(serve, visit):
    node = serve("--detector", "spc", "--train", 100)
    names = [f"line/{k}" for k in range(6)]
    for size, name in enumerate(names, 300):
        feed(node, name, size, [200])
    page = visit(node.url)
    expect(page.locator("#watching")).to_have_text(f"Watching {len(names)} streams.")
    expect(page.locator("#incidents tbody tr").first).to_be_visible()
    for size, name in enumerate(names, 300):
        page.locator("#streams").get_by_text(name).click()
        shows(page, 0, size - 1)
        page.get_by_role("button", name="Real").click()
        expect(page.locator("#marks a")).to_have_text("200 to 200")
