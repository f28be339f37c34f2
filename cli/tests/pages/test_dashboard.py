"""The dashboard in headless Chromium, while real sweeps run. `.ci/pages` runs this."""

import json
import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import urljoin

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import alert_is_present
from selenium.webdriver.support.wait import WebDriverWait

ODESWEEP = os.environ["ODESWEEP"]
PATIENCE_SECONDS = 60
ONE_SLOT = ["--device", "cpu", "--slots", "1"]
MARKUP = "</pre></text><script>injected=1</script><img src=x onerror=injected=1>"

# Neither ends by itself while a test lasts.
MANY_TRAININGS = {
    "name": "clouds",
    "task": "point_cloud",
    "seeds": 1000,
    "train": {"epochs": 60},
    "grid": {"model": ["node", "anode"]},
}
ONE_LONG_TRAINING = {
    "name": "long",
    "task": "point_cloud",
    "seeds": 1,
    "train": {"epochs": 1_000_000, "solver": {"name": "rk4", "step": 0.01}},
}

FAIL_WHILE_BROKEN = """
echo "log $2"
if [ -e "$1" ]; then echo "reason $2"; exit 3; fi
printf '{"loss": 0.5}\n{"loss": 0.25}\n' >>"$ODESWEEP_METRICS"
"""


def wait(condition, what):
    waiting = WebDriverWait(None, PATIENCE_SECONDS, 0.05, [StaleElementReferenceException])
    return waiting.until(lambda _: condition(), f"waited in vain for {what}")


@contextmanager
def running(arguments, folder):
    process = subprocess.Popen([ODESWEEP, *arguments], cwd=folder, stdin=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder, processes):
        self.folder, self.processes = folder, processes

    def start(self, *arguments):
        self.processes.enter_context(running(arguments, self.folder))

    def serve(self, *arguments):
        """Starts a command that serves the dashboard, and gives its link."""
        self.start(*arguments, "--dir", "store")
        link = self.folder / "store/dashboard.url"
        wait(link.exists, link)
        self.link = link.read_text().strip()
        self.origin = urljoin(self.link, "/")
        return self.link

    def add_worker(self):
        self.start("worker", "--access", "store/worker-access.json", "--cache", "cache", "--allow-commands", *ONE_SLOT)

    def write(self, sweep):
        (self.folder / "sweep.yaml").write_text(json.dumps(sweep))
        return "sweep.yaml"

    def submit(self, sweep):
        self.ask("submit", self.write(sweep))

    def ask(self, *arguments):
        command = [ODESWEEP, *arguments, "--access", "store/access.json"]
        return subprocess.check_output(command, cwd=self.folder, text=True, timeout=PATIENCE_SECONDS)

    def statuses(self, name):
        return [record["status"] for record in json.loads(self.ask("export", name, "--format", "json"))]


class Browser(webdriver.Chrome):
    def texts(self, selector):
        """In one step, since the page replaces its sections as it likes."""
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent.trim())"
        return self.execute_script(script, selector)

    def wait_for(self, selector, pattern=""):
        wait(lambda: any(re.search(pattern, text) for text in self.texts(selector)), f"`{pattern}` in `{selector}`")

    def click(self, selector):
        wait(lambda: self.find_element(By.CSS_SELECTOR, selector).click() is None, f"`{selector}`")

    def curves(self):
        """Axes and ticks are polylines too, but black."""
        return self.texts("figure polyline:not([stroke='#000000'])")

    def errors(self):
        """Those since it was last asked."""
        return [entry["message"] for entry in self.get_log("browser") if entry["level"] == "SEVERE"]

    def requests(self):
        events = [json.loads(entry["message"])["message"] for entry in self.get_log("performance")]
        return [it["params"]["request"]["url"] for it in events if it["method"] == "Network.requestWillBeSent"]

    @contextmanager
    def without_reloading(self):
        self.execute_script("window.isSameDocument = true")
        yield
        assert self.execute_script("return window.isSameDocument")


@pytest.fixture(scope="module")
def chromium():
    # Selenium Manager is not run when the driver is named. Were it ever, these keep it off the network.
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    for argument in [
        "--headless",
        "--window-size=1280,1000",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        # Chromium's sandbox does not start as root.
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(argument)
    with Browser(options, webdriver.ChromeService("/usr/bin/chromedriver")) as browser:
        browser.get("about:blank")
        browser.requests()
        yield browser


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as processes:
        yield Cluster(tmp_path, processes)


@pytest.fixture
def browser(chromium, cluster):
    """Every test also checks that its pages asked no other origin for anything, and logged no error."""
    yield chromium
    print("The last page:", *chromium.texts("main"))
    chromium.get("about:blank")
    requests, errors = chromium.requests(), chromium.errors()
    assert requests
    assert [url for url in requests if not url.startswith(cluster.origin)] == []
    assert errors == []


def test_only_the_right_token_logs_in(cluster, browser):
    link = cluster.serve("coordinator")
    cluster.submit(ONE_LONG_TRAINING)
    browser.get(cluster.origin)

    browser.find_element(By.ID, "token").send_keys("wrong\n")
    browser.wait_for(".problem", "That is not the token")
    assert browser.current_url == cluster.origin
    assert link.split("/")[-2] not in browser.page_source
    # Chromium logs the refusal itself as an error.
    (refusal,) = wait(browser.errors, "the refusal")
    assert "status of 401" in refusal

    token = json.loads((cluster.folder / "store/access.json").read_text())["token"]
    browser.find_element(By.ID, "token").send_keys(f"{token}\n")
    browser.wait_for("td a", "^long$")
    assert browser.current_url == link


def test_pages_follow_a_sweep_without_reloading(cluster, browser):
    browser.get(cluster.serve("coordinator"))
    assert browser.texts("main p") == ["None has been submitted.", "None is connected."]
    with browser.without_reloading():
        cluster.submit(MANY_TRAININGS)
        browser.wait_for("td a", "^clouds$")

    browser.click("td a")
    browser.wait_for("td", r"^\(0 of 1000; 1000 pending\)$")
    assert not browser.curves()
    with browser.without_reloading():
        cluster.add_worker()
        browser.wait_for("td", r"^[\d.]+ ± [\d.]+\s*\(\d+ of 1000; ")
        wait(browser.curves, "a curve")
        browser.wait_for("#evaluations nav a", r"^\d+ succeeded$")

    browser.click("#evaluations tr:has(.succeeded) a")
    browser.wait_for("h2", "^Attempt 1: (?!under way)")
    (settings,) = browser.texts("section:last-child pre")
    assert {"epochs: 60", "seed: 0"} <= set(settings.splitlines())
    assert "point_cloud" in settings
    assert browser.curves()


def test_busy_slot_leads_to_its_growing_curve(cluster, browser):
    link = cluster.serve("coordinator")
    cluster.add_worker()
    browser.get(link)
    browser.wait_for("td", "^0 busy, 1 idle$")
    with browser.without_reloading():
        cluster.submit(ONE_LONG_TRAINING)
        browser.wait_for("td", "^1 busy, 0 idle$")
        browser.wait_for("section:last-child td a")
    worker, device, _, training = browser.texts("section:last-child td")
    assert device == "CPU"
    assert " long: " in training

    browser.click("section:last-child td a")
    browser.wait_for("h2", "^Attempt 1: under way$")
    browser.wait_for(".note", f" on {re.escape(worker)}$")
    with browser.without_reloading():
        wait(browser.curves, "a curve")
        drawn = "return document.querySelector('figure').innerHTML"
        first = browser.execute_script(drawn)
        wait(lambda: browser.execute_script(drawn) != first, "the curve to grow")


def test_failure_is_shown_as_text_and_can_be_retried(cluster, browser):
    def assert_shown_as_text(*places):
        for selector, prefix in places:
            browser.wait_for(selector, re.escape(prefix + MARKUP))
        # The page's policy would stop a script from running, so the elements are looked for too.
        assert browser.texts("body script, img") == []
        assert browser.execute_script("return window.injected") is None

    broken = cluster.folder / "broken"
    broken.touch()
    link = cluster.serve("coordinator")
    cluster.add_worker()
    cluster.submit(
        {
            "name": "fragile",
            "task": {"name": "command", "run": ["sh", "-c", FAIL_WHILE_BROKEN, "sh", str(broken), MARKUP]},
            "seeds": 1,
            "grid": {"kind": [f"value {MARKUP}"]},
            "report": {
                "title": f"title {MARKUP}",
                "columns": [{"name": "loss", "label": f"column {MARKUP}"}],
                "rows": [{"label": f"row {MARKUP}", "where": {"kind": f"value {MARKUP}"}}],
                "plots": [{"title": f"plot {MARKUP}", "y": "loss"}],
            },
        }
    )
    browser.get(f"{link}sweeps/fragile/")
    browser.wait_for("td.failed")
    assert_shown_as_text((".problem", "reason "), ("h2", "title "), ("th", "column "), ("td", "row "), ("td", "value "))

    browser.click(".problem a")
    assert_shown_as_text(("pre.log", "log "), (".problem", "reason "), ("section:last-child pre", "value "))
    assert len(browser.texts("pre.log")) == 3

    broken.unlink()
    browser.click("h1 a")
    browser.click("#retry")
    browser.wait_for("td.succeeded")
    browser.wait_for("td", r"^0\.250* \(1\)$")
    # A legend may cut a long label short.
    browser.wait_for("svg text", "^row </pre></text><script>")
    assert_shown_as_text(("figure", "plot "))
    assert browser.texts("#retry, .problem") == []
    assert cluster.statuses("fragile") == ["succeeded"]


def test_cancel_stops_a_sweep_only_once_confirmed(cluster, browser):
    def press_cancel():
        browser.click("#cancel")
        question = wait(lambda: alert_is_present()(browser), "the question")
        assert question.text.startswith("Cancel this sweep?")
        return question

    link = cluster.serve("coordinator")
    cluster.add_worker()
    cluster.submit(ONE_LONG_TRAINING)
    browser.get(f"{link}sweeps/long/")
    browser.wait_for("td.running")

    with browser.without_reloading():
        press_cancel().dismiss()
        assert cluster.statuses("long") == ["running"]

    press_cancel().accept()
    browser.wait_for("td.cancelled")
    assert browser.texts("#cancel") == []
    assert cluster.statuses("long") == ["cancelled"]
    browser.click("header a")
    browser.wait_for("td", "^0 busy, 1 idle$")


def test_run_serves_the_dashboard(cluster, browser):
    browser.get(cluster.serve("run", cluster.write(ONE_LONG_TRAINING), *ONE_SLOT))
    browser.wait_for("td a", "^long$")
    browser.wait_for("td", "^1 busy, 0 idle$")
