"""Stock Firefox over WebDriver BiDi, with the subset of Playwright's page API that tests use.

Playwright itself drives only its own patched build of Firefox.
"""

import base64
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

from tests.support.dependencies import require_module, require_program

_TIMEOUT_SECONDS = 120  # allows for a machine under load
_PREFERENCES = {
    "network.dns.disabled": True,  # Only files and literal loopback addresses can load.
    "network.proxy.type": 0,
    "fission.autostart": False,  # One content process, instead of a new one per navigation.
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
}
# WebDriver's code points for named keys.
_KEY_VALUES = {
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Escape": "\ue00c",
    "Space": " ",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


class FirefoxPage:
    """One tab. Uncaught script errors are appended to `errors`."""

    def __init__(self, connection):
        self.errors = []
        self.keyboard = SimpleNamespace(press=self._press_keys)
        self._connection, self._command_ids = connection, count()
        self._send_command("session.new", capabilities={})
        self._send_command("session.subscribe", events=["log.entryAdded"])
        self._context = self._send_command("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._send_to_tab("browsingContext.navigate", url=url, wait="interactive")

    def set_viewport_size(self, size):
        self._send_to_tab("browsingContext.setViewport", viewport=size)

    def evaluate(self, expression):
        response = self._send_command(
            "script.evaluate",
            expression=f"(async () => JSON.stringify((await ({expression})) ?? null))()",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert response["type"] == "success", response["exceptionDetails"]["text"]
        return json.loads(response["result"]["value"])

    def wait_for_function(self, expression):
        _wait_until(lambda: self.evaluate(f"Boolean({expression})"), expression)

    def click(self, selector):
        element = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{element}.scrollIntoView({{block: 'nearest'}})")
        box = self.evaluate(f"{element}.getBoundingClientRect()")
        centre = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        button_actions = [{"type": action, "button": 0} for action in ("pointerDown", "pointerUp")]
        self._perform_actions("pointer", [{"type": "pointerMove", **centre}, *button_actions])

    def screenshot(self, clip):
        response = self._send_to_tab(
            "browsingContext.captureScreenshot", clip={"type": "box", **clip}
        )
        return base64.b64decode(response["data"])

    def _press_keys(self, combination):
        values = [_KEY_VALUES.get(key, key) for key in combination.split("+")]
        presses = [{"type": "keyDown", "value": value} for value in values]
        releases = [{"type": "keyUp", "value": value} for value in reversed(values)]
        self._perform_actions("key", presses + releases)

    def _perform_actions(self, source_type, actions):
        source = {"type": source_type, "id": source_type, "actions": actions}
        self._send_to_tab("input.performActions", actions=[source])

    def _send_to_tab(self, method, **parameters):
        return self._send_command(method, context=self._context, **parameters)

    def _send_command(self, method, **parameters):
        command_id = next(self._command_ids)
        self._connection.send(
            json.dumps({"id": command_id, "method": method, "params": parameters})
        )
        while True:
            message = json.loads(self._connection.recv(_TIMEOUT_SECONDS))
            if message.get("id") == command_id:
                assert message["type"] == "success", message
                return message["result"]
            entry = message.get("params", {})
            if entry.get("type") == "javascript" and entry["level"] == "error":
                self.errors.append(entry["text"])


def _wait_until(get_result, description):
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (result := get_result()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"no result after {_TIMEOUT_SECONDS} s: {description}")
        time.sleep(0.02)
    return result


@contextmanager
def launch_firefox(profile_directory):
    """Start headless Firefox with a new profile, and yield a `FirefoxPage`."""
    executable = require_program("firefox-esr")
    client = require_module("websockets.sync.client")
    (profile_directory / "user.js").write_text(
        "".join(
            f'user_pref("{key}", {json.dumps(value)});\n' for key, value in _PREFERENCES.items()
        )
    )
    command = [executable, "--headless", "--no-remote", "--remote-debugging-port=0"]
    log_path = profile_directory / "firefox.log"

    def read_server_url():
        log = log_path.read_text(errors="replace")
        assert process.poll() is None, log
        url, newline, _ = log.partition("WebDriver BiDi listening on ")[2].partition("\n")
        return newline and url

    with log_path.open("wb") as log_file:
        process = subprocess.Popen(
            [*command, "--profile", profile_directory],
            env=os.environ | {"HOME": str(profile_directory)},
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )
    try:
        url = _wait_until(read_server_url, f"the server's URL in {log_path}")
        options = {"proxy": None, "max_size": None, "ping_interval": None}
        with client.connect(f"{url}/session", open_timeout=_TIMEOUT_SECONDS, **options) as socket:
            yield FirefoxPage(socket)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
