"""One job on each page in Firefox and in WebKit, which is Safari's engine. Selenium drives them."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.browser import unavailable
from tests.site.visiting import IDLE, site  # noqa: F401
from tinygrad_lecture import lecture
from tinygrad_lecture.show.text.numbers import number
from tinygrad_lecture.site.contents import PAGES

PATIENCE = 90  # seconds


def program(*names):
    """Selenium is told where each program is, so that it never tries to download one."""
    path = next(filter(None, map(shutil.which, names)), None)
    return path or unavailable(f"{names[0]} is not installed")


@contextmanager
def firefox(webdriver):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # it has no business with other hosts
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@contextmanager
def webkit(webdriver):
    """It has no headless mode, so it gets a screen of its own."""
    path, command = program("WebKitWebDriver"), [program("Xvfb"), "-displayfd", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(path, env=environment)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            screen.terminate()


class Visitor:
    """Every method waits until Python has answered."""

    def __init__(self, driver, address):
        self.driver, self.name = driver, "backprop"
        driver.get(address)
        driver.execute_script("""window.faults = [];
            addEventListener("error", (event) => faults.push(event.message));
            addEventListener("unhandledrejection", ({ reason }) => faults.push(String(reason)));""")
        self.wait()

    def until(self, function, *arguments):
        from selenium.webdriver.support.wait import WebDriverWait

        script = f"return ({function})(...arguments)"
        waiting = WebDriverWait(self.driver, PATIENCE, poll_frequency=0.05)
        return waiting.until(lambda it: it.execute_script(script, *arguments), str(arguments))

    def wait(self):
        self.until(IDLE, self.name)
        return self

    def open(self, link):
        self.name = link.partition("?")[0]
        self.driver.execute_script(
            """history.pushState(null, "", "#" + arguments[0]);
            dispatchEvent(new HashChangeEvent("hashchange"))""",
            link,
        )
        return self.wait()

    def find(self, selector, text=""):
        return self.until(
            """(selector, text) => {
                const all = [...document.querySelectorAll(selector)];
                const found = all.find((it) => it.offsetParent && it.textContent.includes(text));
                found?.scrollIntoView({ block: "center" });
                return found;
            }""",
            selector,
            text,
        )

    def press(self, label):
        self.find("#page button", label).click()
        return self.wait()

    def type(self, selector, text):
        box = self.find(selector)
        self.driver.execute_script("arguments[0].focus(); arguments[0].select()", box)
        box.send_keys(text)
        self.driver.execute_script("arguments[0].blur()", box)
        return self.wait()

    def text(self, selector):
        return self.find(selector).get_property("textContent")


@pytest.fixture(scope="module", params=[firefox, webkit], ids=["firefox", "webkit"])
def opened(request, site):  # noqa: F811
    try:
        from selenium import webdriver
    except ImportError:
        unavailable("Selenium is not installed")
    with request.param(webdriver) as driver:
        driver.set_window_size(1280, 900)
        yield Visitor(driver, site)


@pytest.fixture
def visitor(opened):
    yield opened
    faults = opened.driver.execute_script("return faults.splice(0)")
    assert not [fault for fault in faults if "ResizeObserver" not in fault]  # that one is harmless


def test_backprop_steps_and_follows_a_changed_target(visitor):
    assert "Step 10 of 12" in visitor.open("backprop").press("Next").text(".tgl-stage .tgl-caption")
    assert visitor.type('[data-set="t.0"]', "2").text(".loss") == "Loss 0.605"  # ½(0.9 − 2)²


def test_a_chapters_cell_is_edited_and_run(visitor):
    code = "from tinygrad_lecture import Value; x = Value(7); y = x * x * x; y.backward(); x.grad"
    visitor.open("course?chapter=1").type(".cell textarea", code).press("Run")
    assert visitor.find(".cell .output", "147")


def test_a_derivative_is_marked(visitor):
    visitor.open("formula?f=x*sin(y)").type("[data-set=derivative]", "sin(y)")
    assert "PASS" in visitor.press("Check").text(".derivative")


def test_the_playground_trains(visitor):
    state = lecture.Playground("xor")
    state.train()
    losses = visitor.open("playground?data=xor").press("Step").text(".losses")
    assert f"test {number(state.losses[-1][2])}" in losses


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("adaptive-basis", "bumps", 4),
        ("sigmoid-staircase", "units", 7),
        ("weighted-relus", "bias", 0.7),
        ("depth", "depth", 4),
        ("step-size", "eta", 1.8),
        ("sgd-noise", "eta", 0.7),
        ("gradient-flow", "depth", 7),
    ],
)
def test_a_demo_shows_what_python_shows_here(visitor, name, key, value):
    demo, before = PAGES[name].make(), visitor.open(name).text("#page")
    html = demo.respond({"set": key, "text": str(value)})["html"]
    shown = visitor.type(f'input.number[data-set="{key}"]', str(value)).text("#page")
    words = "return new DOMParser().parseFromString(arguments[0], 'text/html').body.textContent"
    assert shown == visitor.driver.execute_script(words, html) != before


def test_the_forward_pass_goes_on_by_a_unit(visitor):
    visitor.open("next-layer?layer=3").press("Next layer").press("Next unit")
    assert "1.2 × 1 + (−0.8) × 0.5 + 0.1 = 0.9" in visitor.text(".paper")


def test_an_engine_is_run(visitor):
    visitor.open("engine").type(".editor [data-own] textarea", "print(6 * 7)")
    assert visitor.press("Mark").text(".printed").strip() == "42"


def test_an_answer_is_kept_over_a_reload_and_marked(visitor):
    answer = lecture.exercise([2, 2, 1], 1).answers()["delta3"].item()
    visitor.open("by-hand").type("[data-name=delta3] input", str(answer))
    visitor.driver.refresh()
    visitor.driver.execute_script("window.faults = []")
    assert visitor.wait().press("Mark").text(".score") == "1 out of 15"
