"""Reads the test's site in headless Chromium. Arguments: the planted markup, then each site's root."""

import shutil
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

MARKUP, *ROOTS = sys.argv[1:]


@contextmanager
def visit(browser, root, **options):
    """The front page. Any dialog, console message or request outside the site fails the visit."""
    page, faults = browser.new_page(**options), []
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda sent: sent.url.startswith(f"{root}/") or faults.append(sent.url))
    page.goto(f"{root}/index.html")
    yield page
    page.close()
    assert not faults, faults


def follow(link):
    """A click alone may return before the next page has its stylesheet."""
    with link.page.expect_event("load"):
        link.click()


def open_down_to_a_sample(page):
    follow(page.get_by_role("link", name="talker"))
    yield
    follow(page.locator("a.run"))
    expect(page.locator(".diff ins")).to_contain_text(MARKUP)
    expect(page.locator(".step")).to_have_count(2)
    expect(page.locator(".step.agent")).to_contain_text(MARKUP)
    failure = page.locator("details", has_text="(f2p)").first
    failure.locator("summary").click()
    expect(failure.locator("pre")).to_be_visible()
    for cell in ["test hooks", "review: restore", MARKUP, "charter", "submission", "grade"]:
        expect(page.get_by_role("cell", name=cell, exact=True).first).to_be_visible()
    yield
    for name in ["Volunteers", "Log", "Cells"]:
        follow(page.get_by_role("link", name=name, exact=True))
        yield
    page.locator("summary.open").click()
    expect(page.locator("td .command")).to_contain_text("benchproof go --benchmark=b --pick=")


def sorts_and_filters(page):
    table = page.locator("table", has_text="m8")
    first = table.locator("tbody tr:visible td:first-child").first
    expect(first).to_contain_text("1. m8")
    expect(page.locator("table", has_text="0 of 10 tasks")).to_contain_text(MARKUP)
    for _ in ["down", "up"]:
        table.get_by_role("button", name="IQ").click()
    expect(first).to_contain_text("m1")
    page.get_by_role("searchbox").fill("M5")
    expect(table.locator("tbody tr:visible")).to_have_count(1)
    expect(first).to_contain_text("m5")


def paper(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def check(browser, root):
    with visit(browser, root) as page:
        light = paper(page)
        expect(page.get_by_text("Declining:")).to_contain_text("m0")
        expect(page.locator("svg .frontier")).to_be_visible()
        expect(page.get_by_role("img", name="IQ over time").last).to_be_visible()
        sorts_and_filters(page)
    with visit(browser, root, java_script_enabled=False) as page:
        expect(page.get_by_role("button")).to_have_count(0)
        list(open_down_to_a_sample(page))
    phone = {"width": 360, "height": 740}
    with visit(browser, root, viewport=phone, color_scheme="dark") as page:
        assert paper(page) != light
        fits = "document.documentElement.scrollWidth <= innerWidth"
        assert page.evaluate(fits)
        for _ in open_down_to_a_sample(page):
            assert page.evaluate(fits), page.url

    # Should escaping ever fail, the policy must still stop a script.
    page = browser.new_page()
    page.goto(f"{root}/index.html")
    refused = """() => new Promise(done => {
        document.addEventListener('securitypolicyviolation', () => done(!window.ran));
        const script = document.createElement('script');
        script.append('window.ran = true');
        document.body.append(script);
        if (window.ran) done(false);
    })"""
    assert page.evaluate(refused)


with sync_playwright() as playwright:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the PATH"
    browser = playwright.chromium.launch(executable_path=chromium)
    for root in ROOTS:
        check(browser, root)
