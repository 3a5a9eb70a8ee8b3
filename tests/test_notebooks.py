"""The notebooks as a reader runs them in JupyterLab: in a live kernel, slow cells included."""

import runpy
import subprocess
import symtable
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from nfda._book import stored_results

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOKS = {
    path.stem: path
    for pattern in ("index.ipynb", "nbs/*.ipynb", "nbs/guides/*.ipynb")
    for path in sorted(ROOT.glob(pattern))
}
WIDGET = "application/vnd.jupyter.widget-view+json"
# Refuses every download before it opens a socket, and keeps each widget that is made.
PRELUDE = """
import urllib.error, urllib.request, ipywidgets

class Offline(urllib.request.BaseHandler):
    def default_open(self, request):
        raise urllib.error.URLError("no network")

urllib.request.install_opener(urllib.request.build_opener(Offline))
_widgets = []
ipywidgets.Widget.on_widget_constructed(_widgets.append)
"""


def code_cells(name):
    return [cell for cell in nbformat.read(NOTEBOOKS[name], 4).cells if cell.cell_type == "code"]


def having(text):
    return [name for name in NOTEBOOKS if any(text in cell.source for cell in code_cells(name))]


def shown(cell, kind):
    return [output.data[kind].strip() for output in cell.outputs if kind in output.get("data", {})]


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    """An empty one, as in a fresh clone."""
    for variable in ("NFDA_DATA", "SCIKIT_LEARN_DATA", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.delenv("NFDA_SEED", raising=False)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    return tmp_path


@contextmanager
def kernel(name):
    """A function that runs code in a new kernel, beside this notebook, and returns its cell."""
    notebook = nbformat.v4.new_notebook()
    client = NotebookClient(notebook, resources={"metadata": {"path": NOTEBOOKS[name].parent}})

    def run(source):
        notebook.cells.append(nbformat.v4.new_code_cell(source))
        return client.execute_cell(notebook.cells[-1], len(notebook.cells) - 1)

    with client.setup_kernel():
        run(PRELUDE)
        yield run


@pytest.mark.parametrize("name", sorted({*having("slider("), *having("#| slow")}))
def test_run_all_in_a_fresh_clone_with_no_network(name, data_folder):
    """One test, because starting a kernel and running a chapter is what takes the time."""
    with kernel(name) as run:
        pairs = [(saved, run(saved.source)) for saved in code_cells(name)]
        for saved, cell in pairs:
            if "#| slow" in cell.source:
                assert "Not run" in printed(cell)
                assert not any(output.get("name") == "stderr" for output in cell.outputs)
                assert shown(cell, "image/png") == shown(saved, "image/png")
            if "show_stored(" in cell.source:
                assert printed(saved) in printed(cell)

            if cell.source.startswith("# Solution"):
                [fold] = shown(cell, "text/html")
                assert fold.startswith("<details>") and "✓" in fold and len(cell.outputs) == 1

            if "slider(" in cell.source:
                [still] = shown(cell, "image/png")  # outside the widget, so a save keeps it
                assert any(WIDGET in output.data for output in cell.outputs)
                run("[_slider] = [w for w in _widgets if hasattr(w, 'options')]")
                run("_start = _slider.index; _slider.index = 1")
                [moved] = shown(cell, "image/png")
                run("_slider.index = _start")
                assert moved != still and shown(cell, "image/png") == [still]
        assert printed(run("print('after a solution')"))


def test_the_experiments_run_on_stand_ins_for_their_data(data_folder):
    rng = np.random.default_rng(0)
    # Ten classes, each a pair of opposite clouds, which a network parts and LDA cannot.
    y = np.arange(1500) % 10
    X = 128 + 60 * rng.choice([-1, 1], (1500, 1)) * np.eye(10)[y] + rng.normal(0, 5, (1500, 10))
    np.savez(data_folder / "mnist", X=X[:1200], y=y[:1200], X_test=X[1200:], y_test=y[1200:])
    people = np.arange(55) % 5
    photos = rng.uniform(50, 200, (5, 432))[people] + rng.normal(0, 20, (55, 432))
    np.savez(data_folder / "olivetti", X=photos, y=people, image_shape=[18, 24])

    imports, settings, *others = code_cells("09_experiments")
    with kernel("09_experiments") as run:
        run(f"{imports.source}\n{settings.source}\nsettings['tsne_rows'] = 100")
        for saved in [cell for cell in others if "#| slow" in cell.source]:
            cell = run(saved.source)
            assert "Not run" not in printed(cell)
            assert printed(cell).count("✓") == printed(saved).count("✓")
            assert len(shown(cell, "image/png")) == len(shown(saved, "image/png"))


def test_the_textbook_figure_is_checked_on_a_stand_in_for_the_vowels(data_folder, capsys):
    X, y = np.linspace(0, 1, 462)[:, None] + 9 * (np.arange(462) % 2)[:, None], np.arange(462) % 2
    np.savez(data_folder / "vowel", X=X, y=y, X_test=X, y_test=y ^ (np.arange(462) < 257))
    imports, *_, vowels = code_cells("from_scikit_learn")
    exec(f"{imports.source}\n{vowels.source}", {})
    assert capsys.readouterr().out == "257 wrong\n"


def test_stored_results_survive_being_shown_and_saved_again(tmp_path, capsys):
    path = tmp_path / "chapter.ipynb"
    texts = ["✓ 1 = 1\n"]
    for _ in range(2):
        output = nbformat.v4.new_output("stream", text=texts[-1])
        cell = nbformat.v4.new_code_cell('show("a check")', outputs=[output])
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path)
        show = stored_results(str(path))
        path.unlink()  # what happens to the file from here on does not matter
        show("a check")
        texts.append(capsys.readouterr().out)
    assert texts[1] == texts[2] and texts[1].endswith(texts[0])
    stored_results(str(path))("a check")
    assert "No results are stored" in capsys.readouterr().out


def test_a_solution_only_prints():
    """Only printed text is folded away, and only in a chapter that calls `start`."""
    chapters = having("# Solution")
    cells = [cell for name in chapters for cell in code_cells(name)]
    solutions = [cell for cell in cells if cell.source.startswith("# Solution")]
    assert {output.output_type for cell in solutions for output in cell.outputs} == {"stream"}
    assert set(chapters) <= set(having("start()"))


def names_of(source):
    """The global names that a cell assigns, and those that it may find assigned by another cell."""
    scopes = [symtable.symtable(source, "cell", "exec")]
    assigned = {symbol.get_name() for symbol in scopes[0].get_symbols() if symbol.is_assigned()}
    read = {symbol.get_name() for symbol in scopes[0].get_symbols() if symbol.is_referenced()}
    in_functions = set()
    for scope in scopes:
        scopes += scope.get_children()
    for scope in scopes[1:]:
        used = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
        read |= used
        if scope.get_name() not in ("listcomp", "setcomp", "dictcomp", "genexpr", "lambda"):
            in_functions |= used  # a function may be called long after its cell has run
    return assigned, read - assigned | in_functions


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_name_that_cells_share_is_assigned_in_one_cell(name):
    """Otherwise a cell that is run again, or a slider, finds a value that was meant for another."""
    cells = [names_of(cell.source) for cell in code_cells(name)]
    assignments = Counter(each for assigned, _ in cells for each in assigned)
    assert {each for _, shared in cells for each in shared if assignments[each] > 1} == set()


@pytest.mark.parametrize("name", having("set_params("))
def test_each_cell_can_be_run_twice(name, data_folder):
    """Changing an object in place assigns no name, so only running a cell again can show it."""
    with kernel(name) as run:
        for cell in code_cells(name):
            run(cell.source)
            run(cell.source)


def test_links_to_sections_have_their_anchors():
    changed, broken = runpy.run_path(str(ROOT / "tools" / "anchors.py"))["changes"](ROOT)
    assert broken == []
    assert sorted(path.name for path in changed) == [], "Run `make export`."


def test_anchors_are_added_respelled_and_removed(tmp_path):
    def run_tool():
        command = [sys.executable, ROOT / "tools" / "anchors.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    page, chapter = tmp_path / "page.md", tmp_path / "chapter.ipynb"
    example = "`[c](#none)`\n\n```\n## New rows\n```\n\n"
    page.write_text(
        f'[a](chapter.ipynb#is-it-real)\n\n{example}## New rows\n\n<a id="old"></a>\n\n## Old'
    )
    cell = nbformat.v4.new_markdown_cell("## Is it real?\n\n[b](page.md#new-rows)")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), chapter)
    for _ in range(2):
        assert run_tool().returncode == 0
        sections = '<a id="new-rows"></a>\n\n## New rows\n\n## Old'
        assert page.read_text() == f"[a](chapter.ipynb#Is-it-real?)\n\n{example}{sections}"
        [anchored] = nbformat.read(chapter, 4).cells
        assert anchored.source == f'<a id="Is-it-real?"></a>\n\n{cell.source}'

    page.write_text("## Renamed")
    refusal = run_tool()
    assert refusal.returncode == 1 and "chapter.ipynb: page.md#new-rows" in refusal.stderr
