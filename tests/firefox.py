"""Driving a page in Firefox, over WebDriver BiDi."""

import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count

from live_support import PATIENCE_SECONDS, program, until
from websockets.sync.client import connect

ENTER = "\ue007"
PREFERENCES = {
    "network.dns.disabled": True,  # with no proxy either, it can reach nothing but an address that it is given
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "media.gmp-manager.updateEnabled": False,
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
}


class Tab:
    """`errors` has what the pages' scripts have raised."""

    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(PATIENCE_SECONDS)))["type"] == "event":
            if reply["params"]["type"] == "javascript" and reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def wait_for(self, selector, condition="true"):
        """The first element of which `condition`, JavaScript about `it`, comes to hold."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        code = f"{elements}.find((it) => it.checkVisibility() && ({condition}))"
        target = {"context": self.context}
        return until(
            lambda: self.call("script.evaluate", expression=code, target=target, awaitPromise=False)["result"].get(
                "sharedId"
            )
        )

    def read(self, selector, text):
        return self.wait_for(selector, f"it.textContent.includes({json.dumps(text)})")

    def click(self, selector):
        element = self.wait_for(selector, "!it.scrollIntoView({ block: 'center' })")
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": {"sharedId": element}}}
        self.perform("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, keys):
        self.perform("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def perform(self, device, actions):
        self.call(
            "input.performActions", context=self.context, actions=[{"type": device, "id": device, "actions": actions}]
        )


@contextmanager
def firefox(profile):
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in PREFERENCES.items()))
    words = [program("firefox-esr"), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    address = profile / "WebDriverBiDiServer.json"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, env=os.environ | {"HOME": str(profile)}, **quiet) as process:
        try:
            until(lambda: address.exists() and address.read_text().rstrip().endswith("}"))
            port = json.loads(address.read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
