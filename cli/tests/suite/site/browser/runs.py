"""Arguments: the planted markup, then each site's root."""

import sys

from playwright.sync_api import expect
from visiting import (
    DESKTOP,
    PHONE,
    browsers,
    follow,
    go,
    in_every_browser,
    is_chromium,
    rows,
    visit,
)

MARKUP, *ROOTS = sys.argv[1:]


def a_submission(page):
    go(page, "talker")
    follow(page.locator("a.run"))
    expect(page.locator(".verdict")).to_have_text("Reward 0. It counts on b.")
    expect(page.locator(".diff ins")).to_contain_text(MARKUP)
    expect(page.locator(".step")).to_have_count(2)
    expect(page.locator(".step.calls")).to_contain_text(MARKUP)
    expect(page.get_by_text("Fail-to-pass tests fail before")).to_be_visible()
    failure = page.locator("details", has_text="(fail-to-pass)").first
    failure.locator("summary").click()
    expect(failure.locator("pre")).to_be_visible()
    for cell in ["test hooks", "review of the submission: restore", MARKUP, "charter", "grade"]:
        expect(page.get_by_role("cell", name=cell, exact=True).first).to_be_visible()
    go(page, "Its instruction and other runs")
    expect(page.locator("pre.prose")).to_contain_text("Semantic Versioning")
    expect(rows(page.locator("table[data-name=rows]"))).to_have_count(2)


def open_imported(page, task):
    follow(page.get_by_role("link", name="harbored"))
    follow(page.locator("tr", has_text=task).locator("a.run"))


def an_imported_run(page):
    open_imported(page, "slow")
    expect(page.get_by_text("The agent timed out.")).to_be_visible()
    page.get_by_text("failed: test_sum").click()
    expect(page.get_by_text("assert 3 == 4")).to_be_visible()
    step = page.locator(".step").nth(6)
    expect(step.locator("summary")).to_contain_text("bash cat <<'END' >part7.py")
    step.locator("summary b").click()
    assert step.locator("pre.call").inner_text() == "cat <<'END' >part7.py\nprint(\"hi\")\nEND"
    go(page, "verifier/ctrf.json")
    expect(page.locator("pre.file", has_text="test_sum")).to_be_in_viewport()


def steps_open_at_once_and_are_searched_and_linked(page):
    open_imported(page, "failing")
    address = page.url
    page.get_by_label("Open all 300 steps").check()
    expect(page.locator(".step[open]")).to_have_count(300)
    page.get_by_role("searchbox").fill("PART27")
    expect(page.locator(".step:visible")).to_have_count(11)
    page.reload()
    expect(page.locator(".step:visible")).to_have_count(11)
    page.goto(f"{address}#step-250")
    expect(page.locator("#step-250")).to_be_in_viewport()


def the_board(page):
    table = page.locator("table", has_text="m8").first
    expect(rows(table).first).to_contain_text("m8")
    expect(page.get_by_text("These rows are not ranked").first).to_be_visible()
    expect(rows(page.locator("table", has_text="0 of 10 tasks"))).to_contain_text([MARKUP])
    expect(page.locator("tr", has_text="declining")).to_contain_text("m0")
    expect(page.locator("[data-row]", has_text="fell most")).to_contain_text("m0")
    expect(page.locator("svg:visible .frontier")).to_have_count(1)


def without_scripts(browser, root):
    with visit(browser, root, java_script_enabled=False, **DESKTOP) as page:
        expect(page.get_by_role("button")).to_have_count(0)
        a_submission(page)
        go(page, "Cells")
        page.locator("summary.open").click()
        expect(page.locator("td .command")).to_contain_text("benchproof go --benchmark=b --pick=")
    with visit(browser, root, java_script_enabled=False, **PHONE) as page:
        an_imported_run(page)


def the_dark_differs(browser, root):
    papers = set()
    for options in DESKTOP, PHONE:
        with visit(browser, root, **options) as page:
            papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2


def the_policy_stops_a_script_should_escaping_fail(browser, root):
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


for root in ROOTS:
    scenes = a_submission, an_imported_run, steps_open_at_once_and_are_searched_and_linked
    in_every_browser(root, the_board, *scenes)
    for browser in filter(is_chromium, browsers()):
        the_dark_differs(browser, root)
        the_policy_stops_a_script_should_escaping_fail(browser, root)
        without_scripts(browser, root)
