"""The manual's examples run, its commands exist, and its links lead somewhere."""

import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer.main

import monitor
from monitor.cli.main import COMMANDS, build_app
from monitor.settings import Settings
from monitor.simulator.demo import demo_path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    shutil.copy(demo_path(), tmp_path / "night.edf")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    if page.name == "models.md":
        assert names["rhythm"].mean == pytest.approx(13, abs=0.01)
        assert names["fit"].influence().log_odds[1, 0] > 3


@pages_with("toml")
def test_settings_examples_load(page):
    for text in blocks(page, "toml"):
        settings = Settings.from_toml(text)
        assert Settings.from_toml(settings.to_toml()) == settings


def test_the_modules_that_the_manual_has_shown_stay_where_they_are():
    for name in (
        "files.readers:open_recording",
        "history.night:History",
        "insights.summary:summarise",
        "pipeline.core:Pipeline",
        "settings:Settings",
    ):
        assert pkgutil.resolve_name(f"monitor.{name}").__module__ == f"monitor.{name.split(':')[0]}"


@pytest.mark.parametrize("name", monitor.__all__)
def test_every_exported_name_has_a_docstring_of_its_own(name):
    text = getattr(monitor, name).__doc__
    assert text and not text.startswith(f"{name}(")


def test_every_command_and_option_shown_exists():
    commands = typer.main.get_command(build_app(list(COMMANDS))).commands
    text = "".join(block for page in PAGES for block in blocks(page, "sh"))
    lines = re.findall(r"(?:^|run )sleep-monitor ([a-z].*)", text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        name, *words = shlex.split(line, comments=True)
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert listed == {page.name for page in PAGES if page.parent.name == "docs"} != set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
