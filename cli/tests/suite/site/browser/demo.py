"""The argument is the root of the demo's site."""

import sys

from playwright.sync_api import expect
from visiting import follow, in_every_browser


def what_is_left_out(page):
    for fate in "on probation", "void":
        expect(page.locator("td .tag", has_text=fate).first).to_be_visible()


def pictures(page):
    follow(page.locator("h2:has-text('adjacency') ~ .table a").first)
    follow(page.locator("a.run").first)
    picture = page.locator(".pictures img").first
    expect(picture).to_be_visible()
    assert picture.evaluate("it => it.naturalWidth") > 100


in_every_browser(sys.argv[1], what_is_left_out, pictures)
