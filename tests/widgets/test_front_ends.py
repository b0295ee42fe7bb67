"""The widgets in Chromium: in JupyterLab on ipywidgets 8, in Notebook 6 on Colab's ipywidgets 7."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
CHROMIUM = next(filter(None, BROWSERS), None)
HAS_WIDGETS_7 = version("ipywidgets").startswith("7.")
PROGRAMS = Path(sys.executable).parent
AS_ROOT = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
needs_chromium = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium or Chrome on the PATH"
)
pytestmark = [pytest.mark.slow, needs_chromium]

CELLS = [
    """\
import time
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
import tfdata_kit as kit""",
    'kit.browse(kit.sample("val.csv"))',
    """\
photo, box = np.full((90, 120, 3), 200, np.uint8), np.float32([[0.2, 0.2, 0.8, 0.8]])
def slowly():
    for number in range(60):
        time.sleep(3 if number == 55 else 0)
        yield {"image": photo, "objects": {"bbox": box, "label": [0]}}
kit.browse(slowly(), class_names=["猫"])""",
    """\
tone = tf.sin(tf.range(4000.0) / 5)[:, None]
kit.browse([(tf.audio.encode_wav(tone, 8000), "tone")])""",
    """kit.browse([{"review": "<img src=x onerror=alert(1)> for $5, not $9", "stars": 4}])""",
    """\
def draw(power):
    plt.plot(np.arange(9) ** power)
    plt.show()
kit.slider(draw, power=[1, 2])""",
    'kit.trace(tf.data.Dataset.from_tensor_slices(["北京", *"abcdefghijk"]).batch(2))',
    """\
records = [{"image": photo, "path": f"<b>{number}.jpg"} for number in range(100)]
kit.browse(records)""",
    """kit.browse([{f"column {n}": "a wide cell" for n in range(30)}] * 3)""",
    "kit.trace(tf.data.Dataset.range(99).map(abs).take(50).skip(1).shuffle(3).batch(2).take(9))",
    """\
def late():
    for number in range(60):
        time.sleep(3 if number == 55 else 0)
        yield {"image": photo, "path": f"{number}.jpg"}
kit.browse(late())""",
]
WIDGETS = len(CELLS) - 1
LAB_SETTINGS = {
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},  # draw every cell
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false"},  # no pop-up
}


class JupyterLab:
    """What `tfdata-kit lab` opens."""

    command = [
        *[PROGRAMS / "tfdata-kit", "lab", "course"],
        *["--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"],
        "--LabApp.extension_manager=readonly",
    ]
    route = "lab/tree"
    panel = "window.jupyterapp?.shell.currentWidget"
    is_idle = f"{panel}?.sessionContext?.session?.kernel?.status == 'idle'"
    run_all = "void jupyterapp.commands.execute('notebook:run-all-cells')"
    save = "async () => { await jupyterapp.commands.execute('docmanager:save') }"
    go_dark = "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    shut_down = f"{panel}.sessionContext.shutdown()"


class Notebook6:
    command = [PROGRAMS / "jupyter-notebook", "course", "--ip=127.0.0.1", *AS_ROOT]
    route = "notebooks"
    is_idle = (
        "window.Jupyter?.notebook?.kernel?.info_reply?.status == 'ok'"
        " && Jupyter.notebook.kernel.widget_manager && !Jupyter.notebook.kernel_busy"
    )
    run_all = "void Jupyter.notebook.execute_all_cells()"
    save = "async () => { await Jupyter.notebook.save_notebook() }"
    shut_down = "new Promise(done => Jupyter.notebook.session.delete(done))"


@contextmanager
def serving(front_end, home):
    """The front end's server, with settings of its own, and what it says of itself."""
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    environment = os.environ | {name: str(home / name) for name in [*folders, "JUPYTER_DATA_DIR"]}
    for plugin, settings in LAB_SETTINGS.items():
        file = home / f"JUPYTER_CONFIG_DIR/lab/user-settings/{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    command = [*front_end.command, "--no-browser"]
    process = subprocess.Popen(command, cwd=home, env=environment)
    try:
        deadline = time.monotonic() + 120
        while not list(home.glob("JUPYTER_RUNTIME_DIR/*server-*-open.html")):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        yield json.loads(next(home.glob("JUPYTER_RUNTIME_DIR/*server-*.json")).read_text())
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="module")
def front_end():
    if not HAS_WIDGETS_7:
        return JupyterLab
    if not version("notebook").startswith("6."):
        pytest.skip("ipywidgets 7 needs Notebook 6")
    return Notebook6


@pytest.fixture(scope="module")
def server(front_end, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    (home / "course").mkdir()
    nbformat.write(notebook, home / "course/widgets.ipynb")
    with serving(front_end, home) as server:
        yield server


@pytest.fixture(scope="module")
def page(front_end, server):
    """The notebook, once it has run, in a narrow window."""
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM)
        page = chromium.new_page(viewport={"width": 900, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(f"{server['url']}{front_end.route}/widgets.ipynb?token={server['token']}")
        page.wait_for_function(front_end.is_idle)
        page.evaluate(front_end.run_all)
        expect(page.locator(".kit-live")).to_have_count(WIDGETS)
        yield page


def live(page, cell):
    return page.locator(".kit-live").nth(cell - 1)


def test_the_server_is_for_this_user_only(server):
    assert server["hostname"] == "127.0.0.1"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        opener.open(server["url"] + "api/contents")


def test_no_picture_shows_under_a_live_widget(page):
    expect(page.locator(".kit-still")).to_have_count(WIDGETS)
    expect(page.locator(".kit-still:visible")).to_have_count(0)


def test_digits_are_paged_filtered_and_clicked(page):
    browser = live(page, 1)
    browser.get_by_role("button", name="Next").click()
    expect(browser).to_contain_text("Page 2: indices 48 to 95")

    # The grid has wrapped to the window, and the clear buttons must have wrapped with it.
    tile = browser.locator(".kit-gallery img").nth(30)
    tile.scroll_into_view_if_needed()
    box = tile.bounding_box()
    page.mouse.click(box["x"] + 28, box["y"] + 28)
    expect(browser).to_contain_text("Example 78")
    assert browser.locator(".kit-gallery").evaluate("grid => grid.scrollWidth <= grid.clientWidth")

    browser.locator("select").select_option(label="7")
    expect(browser.locator(".kit-gallery")).to_have_text("7" * 48)


def test_boxes_switch_off_and_a_slow_page_shows_a_busy_sign(page):
    browser = live(page, 2)
    tile = browser.locator(".kit-gallery img").first
    expect(browser.locator(".kit-gallery")).to_contain_text("猫")
    with_boxes = tile.get_attribute("src")
    browser.get_by_role("checkbox").uncheck()
    expect(tile).not_to_have_attribute("src", with_boxes)

    browser.get_by_role("button", name="Next").click()
    expect(browser.get_by_text("Working…")).to_be_visible()
    expect(browser).to_contain_text("Page 2: indices 48 to 59")
    expect(browser.get_by_text("Working…")).to_have_count(0)


def test_a_sound_plays(page):
    player = live(page, 3).locator(".kit-gallery audio")
    page.wait_for_function("audio => audio.duration == 0.5", arg=player.element_handle())
    player.click(position={"x": 24, "y": 16})  # its Play button, which no clear button may cover
    page.wait_for_function("audio => audio.played.length", arg=player.element_handle())


def test_text_stays_text(page):
    cell = live(page, 4).locator("td").first
    expect(cell).to_have_text("<img src=x onerror=alert(1)> for $5, not $9")


def test_a_slider_redraws_pyplot_in_place(page):
    slider = live(page, 5)
    first = slider.locator("img").get_attribute("src")
    slider.locator(".noUi-handle, .ui-slider-handle").press("ArrowRight")
    expect(slider.locator("img")).not_to_have_attribute("src", first)
    cell = page.locator(".jp-CodeCell, .code_cell").nth(5)
    expect(cell.locator("img:visible")).to_have_count(1)


def test_a_trace_steps(page):
    live(page, 6).get_by_role("button", name="Step").click()
    expect(live(page, 6)).to_contain_text("yields #0")


def test_a_trace_scrolls_in_a_narrow_window_and_writes_chinese(page):
    drawing = live(page, 6).locator(".kit-trace img")
    assert drawing.evaluate("img => img.width == img.naturalWidth")
    drawing.evaluate("img => img.closest('.widget-html').scrollBy(50, 0)")
    assert drawing.evaluate("img => img.closest('.widget-html').scrollLeft") == 50
    expect(live(page, 6).get_by_text("北京").first).to_be_visible()


def test_a_row_is_marked_where_it_stands(page):
    browser = live(page, 4)
    browser.get_by_role("button", name="Mark Example 0").click()
    tick = browser.get_by_role("button", name="Unmark Example 0").bounding_box()
    row = browser.locator(".kit-sheet tbody tr").bounding_box()
    assert row["y"] <= tick["y"] <= tick["y"] + tick["height"] <= row["y"] + row["height"]


def test_paging_and_jumping_bring_their_tiles_into_view_beside_the_detail(page):
    page.set_viewport_size({"width": 1440, "height": 900})
    browser = live(page, 7)
    tiles, detail = browser.locator(".kit-gallery img"), browser.locator(".kit-panel").first
    browser.get_by_role("button", name="Mark Example 47, <b>47.jpg").click()
    expect(browser).to_contain_text("has 1 record: <b>47.jpg")
    expect(detail).to_be_in_viewport()
    expect(tiles.first).not_to_be_in_viewport()

    browser.get_by_role("button", name="Next").click()
    expect(browser).to_contain_text("Page 2")
    expect(tiles.first).to_be_in_viewport(ratio=0.9)
    browser.get_by_role("spinbutton").fill("46")
    browser.get_by_role("spinbutton").press("Enter")
    expect(browser).to_contain_text("Page 1")
    expect(tiles.nth(46)).to_be_in_viewport(ratio=0.9)
    expect(browser.get_by_role("button", name="Unmark Example 47")).to_be_in_viewport()


def test_a_tick_made_while_the_page_turns_marks_the_record_in_view(page):
    browser = live(page, 10)
    browser.get_by_role("button", name="Next").click()
    browser.get_by_role("button", name="Mark Example 2,").click()
    expect(browser).to_contain_text("Page 2")
    expect(browser).to_contain_text("has 1 record: 2.jpg")


def test_the_first_tick_is_next_to_the_controls_and_ticks_lie_on_their_tiles(page):
    browser = live(page, 10)
    browser.get_by_role("spinbutton").focus()
    page.keyboard.press("Tab")
    expect(browser.get_by_role("button", name="Mark Example 48,")).to_be_focused()
    page.keyboard.press("Enter")
    expect(browser).to_contain_text("has 2 records: 2.jpg, 48.jpg")
    tick = browser.get_by_role("button", name="Mark Example 59,").bounding_box()
    tile = browser.locator(".kit-gallery > div").last.bounding_box()
    assert (tick["x"], tick["y"]) == pytest.approx((tile["x"] + 4, tile["y"] + 4), abs=1)


@pytest.mark.parametrize(("cell", "box"), [(8, ".kit-sheet"), (9, ".kit-trace")])
def test_the_arrow_keys_scroll_a_wide_table_or_trace(page, cell, box):
    page.set_viewport_size({"width": 900, "height": 700})
    box = live(page, cell).locator(box)
    box.click(position={"x": 200, "y": 40})
    page.keyboard.press("ArrowRight")
    page.wait_for_function("box => box.scrollLeft > 0", arg=box.element_handle())


def test_a_step_brings_its_element_into_view(page):
    stepper = live(page, 9)
    box = stepper.locator(".kit-trace").element_handle()
    stepper.get_by_role("button", name="Back").click()  # to the last element of the last stage
    page.wait_for_function("box => box.scrollTop > 100 && box.scrollLeft > 100", arg=box)
    stepper.get_by_role("button", name="Step").click(click_count=2)  # and round to the first
    expect(stepper).to_contain_text("yields #0")
    page.wait_for_function("box => box.scrollTop == 0 && box.scrollLeft == 0", arg=box)


@pytest.mark.skipif(HAS_WIDGETS_7, reason="Notebook 6 has no dark theme")
def test_captions_rows_and_details_are_light_in_the_dark_theme(page):
    page.evaluate(JupyterLab.go_dark)
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    caption = live(page, 2).locator(".kit-gallery img + div").first
    detail = live(page, 1).locator(".kit-panel td").first
    cell = live(page, 4).locator("td").first
    for text in caption, detail, cell:
        expect(text).to_have_css("color", re.compile(r"rgba?\(2\d\d, 2\d\d, 2\d\d"))


@pytest.mark.skipif(HAS_WIDGETS_7, reason="only JupyterLab serves the course")
def test_a_learner_goes_from_the_start_page_to_a_lesson_and_runs_it(page, server):
    lesson = "01_first_pipeline.ipynb"
    tab = page.context.browser.new_page()
    tab.set_default_timeout(120_000)
    tab.goto(f"{server['url']}?token={server['token']}")
    tab.locator(f'.jp-Notebook a[href*="{lesson}"]').first.click()
    tab.wait_for_function(f"{JupyterLab.panel}?.title.label == '{lesson}' && {JupyterLab.is_idle}")
    tab.evaluate(JupyterLab.run_all)
    expect(tab.get_by_text("Exercise 3: not attempted").first).to_be_attached()
    expect(tab.locator(".jp-CodeCell", has_text="kit.browse(train_ds)")).to_contain_text("Page 1")
    tab.close()


def test_a_reopened_notebook_shows_pictures_and_no_error(page, front_end):
    """This one ends the kernel, so it comes last."""
    page.evaluate(front_end.save)
    page.evaluate(front_end.shut_down)
    page.reload()
    page.wait_for_function(front_end.is_idle)
    errors = page.get_by_text(re.compile("model not found|could not be displayed"))
    expect(errors).to_have_count(WIDGETS)
    expect(errors.locator("visible=true")).to_have_count(0)
    expect(page.locator(".kit-still:visible")).to_have_count(WIDGETS)
    note = page.locator(".kit-still").first.evaluate("e => getComputedStyle(e, '::after').content")
    assert "run the cells above first" in note
