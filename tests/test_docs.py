"""The snippets of the README and the manual, and every example at a small size."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from typer.testing import CliRunner

from coldspin.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = {
    "chapter": {"effort": 0.1},
    "choose_features": {"generations": 3},
    "clean_image": {"size": 24},
    "colour_map": {"regions": 20, "seconds": None},
    "damaged_digits": {"epochs": 20},
    "delivery_round": {"n": 12, "seconds": None},
    "phase_transition": {"sides": (4, 8), "temperatures": 4, "draws": 1500},
    "portfolio": {"assets": 5, "budget": 8},
    "production_plan": {"weeks": 4, "seconds": None},
    "shift_roster": {"days": 4, "people": 14, "seconds": None},
    "split_network": {},
    "table_with_gaps": {"rows": 1500},
    "tour": {"stops": 10, "seconds": None},
    "workshop": {"orders": 3, "seconds": None},
}


@pytest.fixture(autouse=True)
def scratch_checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_snippets_run(page):
    names = {"__name__": __name__}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("coldspin "):
            assert CliRunner().invoke(app, shlex.split(line, comments=True)[1:]).exit_code == 0


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_examples_pass_their_checks_and_draw_the_manuals_pictures(script):
    runpy.run_path(str(script))["main"](**SMALL[script.stem])
    drawn = {path.name for path in Path().glob("*.png")}
    assert drawn
    assert drawn <= {path.name for path in (ROOT / "docs" / "pictures").iterdir()}
