"""Visits to a site, in each browser and at each width."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
expect.set_options(timeout=30_000)


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH"
    return path


def browsers():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))
        yield playwright.firefox.launch(
            channel="moz-firefox", executable_path=program("firefox-esr")
        )


def is_chromium(browser):
    return browser.browser_type.name == "chromium"


@contextmanager
def visit(browser, root, **options):
    """The front page. Any dialog, console message or request outside the site fails the visit."""
    page, faults = browser.new_page(**options), []
    own = (f"{root}/", "data:")
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    page.goto(f"{root}/index.html")
    assert_fits(page)
    yield page
    page.close()
    assert not faults, faults


def in_every_browser(root, *scenes):
    for browser in browsers():
        for options in DESKTOP, PHONE:
            for scene in scenes:
                with visit(browser, root, **options) as page:
                    scene(page)


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def follow(link):
    """A click alone may return before the next page has its stylesheet."""
    with link.page.expect_event("load"):
        link.click()
    assert_fits(link.page)


def go(page, name):
    follow(page.get_by_role("link", name=name, exact=True).first)


def rows(table):
    return table.locator("tbody tr:visible")
