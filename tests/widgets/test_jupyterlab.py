"""`tfdata-kit lab` as a learner meets it: real JupyterLab, in Chromium."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
LESSON = "01_first_pipeline.ipynb"
NOTEBOOK = "window.jupyterapp?.shell.currentWidget"
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium or Chrome on the PATH"
)


@pytest.fixture
def server(tmp_path):
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    flags = ["--no-browser", "--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"]
    flags += ["--LabApp.extension_manager=readonly"]
    flags += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [shutil.which("tfdata-kit", path=os.path.dirname(sys.executable)), "lab", "course"]
    process = subprocess.Popen([*command, *flags], cwd=tmp_path, env=environment)
    try:
        for _ in range(600):
            if list(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html")):
                break
            assert process.poll() is None
            time.sleep(0.2)
        yield json.loads(next(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")).read_text())
    finally:
        process.terminate()
        process.wait(60)


def command(page, name, **arguments):
    page.evaluate(
        "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
    )


def test_a_learner_runs_a_lesson_and_browses(server, tmp_path):
    assert server["hostname"] == "127.0.0.1"
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            server["url"] + "api/contents"
        )

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM)
        page = chromium.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(f"{server['url']}?token={server['token']}")
        page.locator(f'.jp-Notebook a[href*="{LESSON}"]').first.click()
        page.wait_for_function(
            f"{NOTEBOOK}?.title.label == '{LESSON}' && "
            f"{NOTEBOOK}.sessionContext.session?.kernel?.status == 'idle'"
        )
        command(page, "notebook:run-all-cells")
        expect(page.get_by_text("Exercise 3: not attempted").first).to_be_attached()

        def scroll_to_browser():
            page.evaluate(f"""() => {{
                const notebook = {NOTEBOOK}.content;
                const holds = cell => cell.model.sharedModel.source.startsWith("kit.browse");
                return notebook.scrollToItem(notebook.widgets.findIndex(holds), "center");
            }}""")

        scroll_to_browser()
        cell = page.locator(".jp-CodeCell", has_text="kit.browse(pipeline)")
        live, saved_picture = cell.locator(".kit-live"), cell.locator(".jp-RenderedImage img")
        expect(saved_picture).to_be_attached()
        expect(saved_picture).to_be_hidden()
        sheet = live.locator("img").first
        seen = [sheet.screenshot()]
        for act, status in [
            (live.get_by_role("button", name="Next").click, "Page 2: indices 48 to 95"),
            (lambda: live.locator("select").select_option(label="7"), "Page 1"),
        ]:
            before = sheet.get_attribute("src")
            act()
            expect(live).to_contain_text(status)
            expect(sheet).not_to_have_attribute("src", before)
            seen.append(sheet.screenshot())
        assert len(set(seen)) == 3
        box = sheet.bounding_box()
        index = live.locator("input").input_value()
        page.mouse.click(box["x"] + 100, box["y"] + 30)
        expect(live.locator("input")).not_to_have_value(index)
        page.screenshot(path=tmp_path / "live.png")

        command(page, "docmanager:save")
        page.evaluate(f"{NOTEBOOK}.sessionContext.shutdown()")
        page.reload()
        page.wait_for_function(f"{NOTEBOOK}?.context?.isReady")
        command(page, "docmanager:open", path=LESSON)
        page.wait_for_function(
            f"{NOTEBOOK}?.title.label == '{LESSON}' && {NOTEBOOK}.context.isReady"
        )
        scroll_to_browser()
        expect(saved_picture).to_be_visible()
        page.screenshot(path=tmp_path / "saved.png")
