"""The console in a real browser, worked as a user would."""

import contextlib

from playwright.sync_api import expect


class Console:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.dialog = page.get_by_role("dialog")
        self.notice = page.locator(".notice")
        self.slider = page.get_by_label("How strict?")
        self.messages, self.errors, self.requested = [], [], []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: self.messages.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("request", lambda request: self.requested.append(request.url))
        # Playwright starts to catch choosers some time after the first listener is added.
        page.on("filechooser", lambda _: None)

    def open(self, episode="", tab=""):
        """Takes an episode's id or its path in the API."""
        self.page.goto(f"{self.url}/#/{episode.split('/')[-1]}/{tab}")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def click(self, name, within=None):
        self.button(name, within).click()

    def go_to(self, tab):
        self.page.get_by_role("link", name=tab, exact=True).click()

    def group(self, label):
        return self.page.get_by_role("region", name=label, exact=True)

    def card(self, file, label=None):
        within = self.group(label) if label else self.page
        return within.get_by_role("article", name=file, exact=True)

    def choose(self, files, button="Choose files", within=None):
        """From a mapping of names to bytes."""
        with self.page.expect_file_chooser() as chooser:
            self.click(button, within)
        chooser.value.set_files(
            [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        )

    def drop(self, *paths, on=None):
        """A real drop from the desktop, so that folders come as folders."""
        zone = on or self.page.locator(".dropzone").first
        zone.scroll_into_view_if_needed()
        box = zone.bounding_box()
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        event = {"x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        devtools = self.page.context.new_cdp_session(self.page)
        for step in "dragEnter", "dragOver", "drop":
            devtools.send("Input.dispatchDragEvent", event | {"type": step})

    def answer(self, text):
        """Types into the dialog's focused field."""
        expect(self.dialog).to_be_visible()
        self.page.keyboard.press("Control+A")
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def tab_to(self, target):
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError("the keyboard cannot reach it")

    def drag(self, over, start, end):
        """From one point of an element to another, each in fractions of it."""
        box = over.bounding_box()
        for (x, y), then in (start, self.page.mouse.down), (end, self.page.mouse.up):
            self.page.mouse.move(box["x"] + box["width"] * x, box["y"] + box["height"] * y, steps=3)
            then()

    @contextlib.contextmanager
    def slow(self, pattern):
        """Holds back the requests to those addresses until the block ends, and gives them."""
        held, is_slow = [], True
        self.page.route(pattern, lambda route: held.append(route) if is_slow else route.fallback())
        yield held
        is_slow = False
        for route in held:
            route.fallback()

    def lose_answers(self, times):
        """The service takes the next supports, and that many times the page hears nothing back."""
        self.page.evaluate(
            """times => {
                const fetch = window.fetch;
                let first;
                window.fetch = async (url, options) => {
                    const key = options.headers.get("Idempotency-Key");
                    const response = await fetch(url, options);
                    if (url.includes("/supports") && key && key === (first ??= key) && times-- > 0)
                        throw new Error("The line has dropped.");
                    return response;
                };
            }""",
            times,
        )

    def undo(self, text):
        """From the notice, which must be the one that says this."""
        expect(self.notice).to_contain_text(text)
        self.click("Undo", self.notice)
        expect(self.notice).to_have_text("Undone.")

    def expect_focus_within(self, selector):
        assert self.page.evaluate("css => !!document.activeElement.closest(css)", selector)

    def wait_for(self, condition):
        """Unlike a sleep, this lets the page's events arrive."""
        for _ in range(1200):
            if condition():
                return
            self.page.wait_for_timeout(50)
        raise AssertionError("waited in vain")

    def settle(self):
        """Until every picture on the page has its latest answer."""
        expect(self.page.locator(".tally")).to_be_visible()
        expect(self.page.locator(".stale, .tally progress:visible")).to_have_count(0)

    def is_uncovered(self, target):
        """Whether its middle is on screen, with nothing over it."""
        return target.evaluate(
            """element => {
                const {x, y, width, height} = element.getBoundingClientRect();
                return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
            }"""
        )

    def expect_facts(self, text):
        expect(self.page.locator(".heading p")).to_have_text(text)
