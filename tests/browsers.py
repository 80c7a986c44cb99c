"""One small interface to Chromium, through Playwright, and to a stock Firefox, through WebDriver BiDi.

Playwright drives only its own build of Firefox, which no package manager has.
"""

import base64
import itertools
import json
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

PATIENCE = 30  # seconds, for a busy machine
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "app.update.disabledForTesting": True,
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.download.alwaysOpenPanel": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}
_BIDI_KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c"}
_BIDI_KEYS |= {"ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


def until(condition):
    """What `condition` returns, once that is true."""
    end = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.03)
    return found


class Tab:
    """Keys and clicks are real input. A subclass has `evaluate`, `press`, `click_at`, `go`, `resize` and `shot`."""

    def js(self, function, *arguments):
        return json.loads(
            self.evaluate(f"(async () => JSON.stringify(await ({function})(...{json.dumps(arguments)}) ?? null))()")
        )

    def each(self, selector, expression):
        return self.js(f"(selector) => [...document.querySelectorAll(selector)].map((it) => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def text(self, selector):
        return until(lambda: self.texts(selector))[0]

    def count(self, selector):
        return len(self.each(selector, "0"))

    def shows(self, selector):
        return any(self.each(selector, "it.checkVisibility()"))

    def boxes(self, selector):
        return self.each(selector, "it.getBoundingClientRect()")

    def click(self, selector, text=""):
        find = """(selector, text) => {
            const it = [...document.querySelectorAll(selector)].find((one) => one.textContent.includes(text));
            it.scrollIntoView({ block: "nearest" });
            const { x, y, width, height } = it.getBoundingClientRect();
            return [Math.round(x + width / 2), Math.round(y + height / 2)];
        }"""
        self.click_at(*self.js(find, selector, text))

    def fill(self, selector, value, index=0):
        """Sets a field, a slider, or a menu by its option's text, and leaves the focus there as a user would."""
        fill = """(selector, value, index) => {
            const it = document.querySelectorAll(selector)[index];
            it.focus();
            it.value = it.options ? [...it.options].find((option) => option.text === value).value : value;
            for (const name of ["input", "change"]) it.dispatchEvent(new Event(name, { bubbles: true }));
        }"""
        self.js(fill, selector, value, index)


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page, self.evaluate, self.click_at = page, page.evaluate, page.mouse.click
        self.go, self.reload, self.shot = page.goto, page.reload, page.screenshot

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})


@contextmanager
def chromium_tabs(browser, downloads, errors):
    """Gives the function that opens a tab. Messages on the console and requests beyond the disk are errors."""
    with browser.new_context(offline=True) as context:
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda message: errors.append(message.text))
        context.on("request", lambda one: one.url.startswith(("file:", "data:")) or errors.append(one.url))

        def open_tab():
            page = context.new_page()
            page.on("download", lambda download: download.save_as(downloads / download.suggested_filename))
            return ChromiumTab(page)

        yield open_tab


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, itertools.count(1), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(4 * PATIENCE))).get("id") != number:
            if not (text := message["params"]["text"]).startswith("Image corrupt"):  # said of a load that a reload cuts
                self.errors.append(text)
        assert message["type"] == "success", message
        return message["result"]

    @contextmanager
    def tabs(self, downloads, errors):
        self.errors, profile = errors, self.send("browser.createUserContext")
        self.send(
            "browser.setDownloadBehavior", downloadBehavior={"type": "allowed", "destinationFolder": str(downloads)}
        )
        yield lambda: FirefoxTab(self, self.send("browsingContext.create", type="tab", **profile)["context"])
        self.send("browser.removeUserContext", **profile)


class FirefoxTab(Tab):
    def __init__(self, firefox, context):
        self.firefox, self.context = firefox, context

    def _send(self, method, **params):
        self.firefox.send("browsingContext.activate", context=self.context)
        return self.firefox.send(method, context=self.context, **params)

    def evaluate(self, expression):
        target = {"context": self.context}
        reply = self.firefox.send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return reply["result"]["value"]

    def press(self, *keys):
        strokes = [{"type": way, "value": _BIDI_KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp")]
        self._send("input.performActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def click_at(self, x, y):
        moves = [{"type": "pointerMove", "x": x, "y": y}]
        moves += [{"type": way, "button": 0} for way in ("pointerDown", "pointerUp")]
        self._send("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def go(self, url):
        self._send("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", wait="complete")

    def resize(self, width, height):
        self._send("browsingContext.setViewport", viewport={"width": width, "height": height})

    def shot(self):
        return base64.b64decode(self._send("browsingContext.captureScreenshot")["data"])


@contextmanager
def started_firefox(executable, profile):
    """Headless, with a new profile that looks up no name. It is driven over loopback, on a port of its choice."""
    preferences = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in QUIET_FIREFOX.items())
    (profile / "user.js").write_text("\n".join(preferences))
    command = [executable, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            server = profile / "WebDriverBiDiServer.json"
            port = json.loads(until(lambda: server.exists() and server.read_text()))["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None, ping_interval=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
