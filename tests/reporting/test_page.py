import json
import os
import shutil

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from sklearn.metrics import mean_absolute_error, roc_auc_score
from support import executed

import bakeoff
from bakeoff.reporting import page
from bakeoff.reporting.breakdown import Breakdown
from bakeoff.run_folder import RunFolder

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("Chromium and its driver are not installed (Debian: chromium-driver).")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def contrast(browser, selector):
    """WCAG's, against the page."""

    def luminance(where, what):
        script = f"return getComputedStyle(document.querySelector('{where}')).{what}"
        rgb = [int(part) / 255 for part in browser.execute_script(script)[4:-1].split(",")]
        linear = [((c + 0.055) / 1.055) ** 2.4 for c in rgb]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    paper, ink = luminance("body", "backgroundColor"), luminance(selector, "color")
    return max(paper, ink) / min(paper, ink), paper


def test_in_chromium(browser, contender, hostile, tmp_path):
    contender("llm", 5, price=0.25, base="a/b-135M", max_length=64)
    contender(hostile, 8, price=0.003, own=2)
    contender("dear", 30, price=12.0)
    contender("given", 9, kind="Column")
    address = bakeoff.compare(tmp_path).write_report(tmp_path / "report.html").as_uri()
    browser.get(address)

    def column(number):
        cells = browser.find_elements(By.CSS_SELECTOR, f".sortable td:nth-child({number})")
        return [cell.text for cell in cells]

    assert browser.title == "bakeoff report"
    assert hostile in column(2)
    assert not browser.find_elements(By.CSS_SELECTOR, "img[src=x], td b")
    assert len(browser.find_elements(By.TAG_NAME, "script")) == 1
    text = browser.find_element(By.TAG_NAME, "body").text
    assert text.splitlines()[2].startswith("Ship llm")
    for part in ("<img src=x>", "text length", "disagree most", "llm (frontier)", ", worse"):
        assert part in text
    assert "dear (frontier)" not in text

    by_price = browser.find_elements(By.CSS_SELECTOR, ".sortable button")[8]
    by_price.click()
    assert column(9) == ["$0.0030", "$0.25", "$12.00", "unknown"]
    by_price.click()
    assert column(9) == ["$12.00", "$0.25", "$0.0030", "unknown"]

    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        ratio, paper = contrast(browser, ".note")
        assert ratio > 4.5
        assert (paper < 0.2) == (scheme == "dark")

    assert browser.get_log("browser") == []
    events = [json.loads(line["message"])["message"] for line in browser.get_log("performance")]
    sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    asked = {e["request"]["url"] for e in sent if e["documentURL"] == address}
    assert {url for url in asked if not url.startswith("data:")} == {address}


@pytest.mark.parametrize("target", ["price", "returned"])
def test_segments_hold_the_metric_of_their_own_rows(products, tmp_path, target):
    frame = products.drop(columns="current_estimate")
    run = executed(tmp_path, "model=tfidf_linear", f"data.target={target}", frame=frame)
    (contest,) = bakeoff.compare(tmp_path).contests
    _, rows = dict(Breakdown(contest, None).segments())[f"{contest.metric} by category"]
    stored = run.folder.predictions()
    own = stored[frame.category.str.lower()[stored.row].to_numpy() == rows[0][0]]
    if target == "price":
        expected = mean_absolute_error(own.truth, own.prediction)
    else:
        expected = roc_auc_score(own.truth == "yes", own.probability_yes)
    assert (int(rows[0][1]), float(rows[0][2])) == pytest.approx((len(own), expected), rel=1e-3)
    assert sum(int(row[1]) for row in rows) == len(stored)


def test_disagreements_are_the_widest_each_way_and_old_runs_do_without_inputs(contender, tmp_path):
    runs = [RunFolder(contender(name, 5, own=3)) for name in ("one", "two")]
    misses = {r.result["label"]: r.predictions().set_index("row") for r in runs}
    misses = pd.DataFrame({k: (v.truth - v.prediction).abs() for k, v in misses.items()})

    def table():
        return Breakdown(bakeoff.compare(tmp_path).contests[0], None).disagreements()[1]

    lead = misses.two - misses.one
    assert [int(row[1]) for row in table() if row[-1] == "one"] == lead.nlargest(5).index.tolist()
    assert [int(row[1]) for row in table() if row[-1] == "two"] == lead.nsmallest(5).index.tolist()
    assert table()[0][0].startswith("<b>word")
    for run in runs:
        (run.path / "cases.parquet").unlink()
    assert table()[0][0] == ""


def test_charts_stop_at_their_budget(contender, tmp_path, monkeypatch):
    chart = contender("one", 5) / "charts/predictions.png"
    contender("two", 6)
    monkeypatch.setattr(page, "CHART_BYTES", 1.5 * chart.stat().st_size)
    text = bakeoff.compare(tmp_path).write_report(tmp_path / "report.html").read_text()
    assert (text.count("<img"), text.count("Its charts are in its folder")) == (1, 1)
