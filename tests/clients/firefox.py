"""Debian's Firefox, which Playwright cannot drive, over WebDriver BiDi."""

import contextlib
import itertools
import json
import subprocess

from websockets.sync.client import connect

from tests.processes import wait_for

# Nothing but the page under test is to be fetched.
PREFERENCES = {
    "network.proxy.type": 1,
    "network.proxy.allow_hijacking_localhost": False,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@contextlib.contextmanager
def firefox(program, profile):
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        address = profile / "WebDriverBiDiServer.json"
        port = json.loads(wait_for(lambda: address.exists() and address.read_text(), 180))[
            "ws_port"
        ]
        with connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()


class Tab:
    """Elements are named by XPath, and worked with a real pointer."""

    def __init__(self, socket):
        self._socket, self._ids, self._events = socket, itertools.count(), []
        self._call(
            "session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "dismiss"}}
        )
        self._call("session.subscribe", events=["input.fileDialogOpened", "log.entryAdded"])
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]

    @property
    def errors(self):
        return [event["text"] for event in self._events if event.get("level") == "error"]

    def call(self, method, **params):
        return self._call(method, context=self._context, **params)

    def open(self, url):
        self.call("browsingContext.navigate", url=url, wait="complete")

    def find(self, xpath):
        """Waits for it."""
        locator = {"type": "xpath", "value": xpath}
        found = wait_for(lambda: self.call("browsingContext.locateNodes", locator=locator)["nodes"])
        return {"sharedId": found[0]["sharedId"]}

    def click(self, xpath):
        element = self.find(xpath)
        self._call(
            "script.callFunction",
            functionDeclaration="element => element.scrollIntoView({block: 'nearest'})",
            arguments=[element],
            target={"context": self._context},
            awaitPromise=False,
        )
        origin = {"type": "element", "element": element}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        steps = [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self.call(
            "input.performActions", actions=[{"type": "pointer", "id": "p", "actions": steps}]
        )

    def choose(self, xpath, *paths):
        self.click(xpath)

        def opened():
            self.find("/html")  # Events are read along with answers.
            return next((event for event in self._events if "element" in event), None)

        self._events.remove(event := wait_for(opened))
        element = {"sharedId": event["element"]["sharedId"]}
        self.call("input.setFiles", element=element, files=list(map(str, paths)))

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120)))["type"] == "event":
            self._events.append(message["params"])
        assert message["type"] == "success", message
        return message["result"]
