"""The built site in Chromium, opened from its files with no server. Run `make test-site`."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import tfdata_kit as kit
from tfdata_kit.course.why import index
from tools.website.sources import ROOT

SITE = ROOT / "site"
LESSON = "notebooks/01_first_pipeline.html"
FIRST_RESULT = "query => (show(query), document.querySelector('#search-results a').textContent)"


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(filter(None, found), None))


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script's error, or on a request that leaves the site."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("requestfailed", lambda request: faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def visit(page, name):
    page.goto((SITE / name).as_uri())


def search(page, query):
    visit(page, "index.html")
    page.fill(".sidebar-search", query)
    page.press(".sidebar-search", "Enter")
    page.wait_for_url("**/search.html?*")
    expect(page.locator("#search-status")).not_to_be_empty()
    return page.locator("#search-results a")


ANSWERS = {
    "corrupted record at 0": ("docs/errors.html", "compression_type"),
    "DataLossError: corrupted record at 48213": ("docs/errors.html", "Bytes have changed"),
    "WARNING:tensorflow:Your input ran out of data; interrupting": ("docs/errors.html", "repeat"),
    "shuffle buffer": ("docs/glossary.html", "as large as the data"),
    "leaky-split": ("docs/findings/leaky-split.html", "reshuffle_each_iteration"),
    "set_feature": ("docs/functions.html", "allow_overwrite"),
    "Feature: lable (data type: int64) is required but could not be found.": (
        "docs/errors.html",
        "A key is misspelt",
    ),
}


@pytest.mark.parametrize("query", ANSWERS)
def test_the_first_result_is_the_answer(page, query):
    name, answer = ANSWERS[query]
    search(page, query).first.click()
    page.wait_for_url(f"**/{name}#*")
    expect(page.locator(":target")).to_contain_text(answer)


@pytest.mark.parametrize(
    ("query", "lesson"), [("corrupted record", "03_tfrecord"), ("shuffle buffer", "11_order")]
)
def test_the_lesson_is_among_the_first_results(page, query, lesson):
    addresses = [link.get_attribute("href") for link in search(page, query).all()[:5]]
    assert lesson in " ".join(addresses)


def test_a_query_that_matches_nothing_says_so(page):
    assert search(page, "<b>zyzzyva</b>").count() == 0
    expect(page.locator("#search-status")).to_contain_text("Nothing")
    page.locator("#search-help").get_by_role("link", name="error messages").click()
    page.wait_for_url("**/docs/errors.html")


def test_the_front_page_can_be_searched_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, "index.html")
    box = page.locator("article input[type=search]")
    expect(box).to_be_in_viewport()
    box.fill("corrupted record at 0")
    box.press("Enter")
    expect(page.locator("#search-results a").first).to_contain_text("corrupted record")
    expect(page.locator("#search-help")).to_be_hidden()


def test_search_and_kit_why_agree_on_every_message(page):
    search(page, "anything")
    for entry in (entry for group in index().values() for entry in group):
        for message in entry.patterns:
            pasted = f"W0412 12:00 ValueError: {message.replace('…', '17')} (at step 3)"
            if "\ufeff" not in message:  # which JavaScript takes for a space
                first = page.evaluate(FIRST_RESULT, pasted)
                assert first == next(iter(kit.why(pasted).patterns)).replace("`", "")


def test_part_of_a_word_is_found(page):
    expect(search(page, "interlea").first).to_contain_text(re.compile("interleave", re.I))


def test_back_returns_to_the_query_that_was_typed_last(page):
    results = search(page, "shuffle buffer")
    page.fill("#query", "ragged")
    shown = results.all_inner_texts()
    results.first.click()
    page.wait_for_url(re.compile("#"))
    page.go_back()
    expect(page.locator("#query")).to_have_value("ragged")
    expect(results).to_have_text(shown)


def test_an_error_links_to_its_section_of_a_lesson(page):
    search(page, "truncated record at 12").first.click()
    page.locator(":target").get_by_role("link", name="Lesson 3").click()
    expect(
        page.get_by_role("heading", name="Trap: a writer that is not closed")
    ).to_be_in_viewport()


def test_a_diagram_is_enlarged_by_a_tap_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, LESSON)
    diagram = page.locator("article img[src$='.svg']").first
    assert diagram.bounding_box()["width"] < 375
    diagram.click()
    assert diagram.bounding_box()["width"] > 600
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize("name", ["docs/contributing.html", "docs/findings/skew.html"])
def test_the_sidebar_shows_the_current_page(page, name):
    visit(page, name)
    expect(page.locator(".sidebar-tree .current-page > a")).to_be_in_viewport()


def test_a_solution_shows_only_when_asked_for(page):
    visit(page, LESSON)
    solution = page.locator(".tag_spoiler").first
    expect(solution.locator("pre")).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator("pre")).to_be_visible()
    expect(solution).to_contain_text("def inverted")


def test_no_page_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    too_wide = []
    for file in SITE.rglob("*.html"):
        page.goto(file.as_uri())
        if page.evaluate("document.documentElement.scrollWidth") > 375:
            too_wide.append(file.name)
    assert too_wide == []


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_theme_follows_the_system(page, scheme, is_dark):
    page.emulate_media(color_scheme=scheme)
    visit(page, LESSON)
    colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", colour)[0]) < 128) == is_dark


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_cheat_sheet_prints_on_one_page(page, paper):
    visit(page, "docs/cheat-sheet.html")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
