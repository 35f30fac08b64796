"""Arguments: the site's root, and the id of entry 4321."""

import itertools
import re
import sys

from playwright.sync_api import expect
from visiting import follow, go, in_every_browser, is_chromium, rows

ROOT, ENTRY = sys.argv[1:]
LABELS = """() => [...document.querySelectorAll('.scatter g:not(.filtered) text')]
    .filter(it => it.checkVisibility({visibilityProperty: true}))
    .map(it => it.getBBox()).filter(it => it.width).map(it => [it.x, it.y, it.width, it.height])"""


def filters_and_sorting_live_in_the_address(page):
    table = page.locator("table").first
    expect(rows(table)).to_have_count(32)
    expect(table.get_by_role("cell", name=re.compile(r"^=\d+$")).first).to_be_visible()
    page.get_by_role("searchbox").fill("MODEL-3")
    for _ in "down", "up":
        table.get_by_role("button", name="IQ").click()
    address = page.url
    follow(rows(table).first.get_by_role("link"))
    # Playwright loses track of a page that Firefox restores from memory.
    page.go_back() if is_chromium(page.context.browser) else page.goto(address)
    expect(rows(table)).to_have_count(4)
    scores = [float(it) for it in rows(table).locator(".score").all_inner_texts()]
    assert scores == sorted(scores) and scores[0] < scores[-1], scores
    expect(page.locator(".scatter svg:visible circle:visible")).to_have_count(4)
    expect(page.locator(".trends svg:visible")).to_have_count(4)


def charts_are_labelled_without_overprinting(page):
    labels = page.evaluate(LABELS)
    assert len(labels) >= 8, labels
    # A text's box is taller than its letters.
    for (x, y, wide, high), (u, v, broad, tall) in itertools.combinations(labels, 2):
        assert x + wide <= u or u + broad <= x or y + high - 3 <= v or v + tall - 3 <= y
    chart = page.locator(".scatter svg:visible")
    expect(chart.get_by_text("free", exact=True)).to_be_visible()
    leftmost = min(float(it.get_attribute("cx")) for it in chart.locator("circle").all())
    assert float(chart.locator(".frontier").get_attribute("points").split(",")[0]) == leftmost
    row = page.locator("tbody tr").first
    marks = page.locator(f"[data-row='{row.get_attribute('id')}'] circle").all()
    colour = "it => getComputedStyle(it).getPropertyValue('--own')"
    assert len({it.evaluate(colour) for it in [*marks, row.locator("circle")]}) == 1


def tasks_and_pairs(page):
    go(page, "Tasks by rows")
    grid = page.locator("table")
    expect(rows(grid)).to_have_count(100)
    expect(grid.locator("th.turned")).to_have_count(32)
    unsolved = int(re.search(r"nobody solves (\d+)", page.locator("main").inner_text())[1])
    page.get_by_label("Solved by").select_option("nobody")
    expect(rows(grid)).to_have_count(unsolved)
    expect(rows(grid).locator(".none")).to_have_count(32 * unsolved)
    follow(rows(grid).first.get_by_role("link"))
    by_row = page.locator("table[data-name=rows]")
    expect(rows(by_row)).to_have_count(32)
    go(page, "model-7-2026-05 · high · codex")
    go(page, "model-0-2026-05 · high · codex")
    expect(page.locator(".verdict")).to_contain_text("A is ahead. Over 100 tasks in common")
    ahead = [
        int(it) for it in page.locator("table").first.locator("td:last-child").all_inner_texts()
    ]
    expect(rows(page.locator("table[data-name=tasks]"))).to_have_count(sum(ahead))


def cells(page):
    go(page, "Cells")
    table = page.locator("table")
    expect(table.locator("tbody tr")).to_have_count(3200)
    expect(table.locator("tbody tr").first).to_contain_text("×10.0")
    table.locator("tbody tr").nth(500).scroll_into_view_if_needed()
    expect(table.locator("th", has_text="Multiplier")).to_be_in_viewport()
    follow(page.locator("a.choice", has_text="dsh-minimal (800)"))
    page.get_by_label("Model", exact=True).select_option("model-2-2026-05")
    expect(rows(table)).to_have_count(100)
    expect(rows(table).first).to_contain_text("needs dradar")


def a_volunteer(page):
    go(page, "Volunteers")
    follow(rows(page.locator("table")).first.get_by_role("link"))
    causes = page.locator("table", has_text="Cause").locator("td:last-child").all_inner_texts()
    *parts, total = map(float, causes)
    assert total > 0 and abs(sum(parts) - total) < 0.02, causes
    expect(rows(page.locator("table[data-name=runs]"))).to_have_count(17)


def the_log(page):
    for wanted in "4,321", ENTRY[:10]:
        go(page, "Log")
        expect(page.get_by_text('average = "pooled"')).to_be_visible()
        page.get_by_role("searchbox").first.fill(wanted)
        page.get_by_role("button", name="Find").click()
        expect(page.locator("#entry-4321")).to_be_in_viewport()
        expect(page.locator("#entry-4321")).to_contain_text(ENTRY[:12])


in_every_browser(
    ROOT,
    filters_and_sorting_live_in_the_address,
    charts_are_labelled_without_overprinting,
    tasks_and_pairs,
    cells,
    a_volunteer,
    the_log,
)
