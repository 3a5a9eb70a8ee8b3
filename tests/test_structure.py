"""The layers and conventions of docs/contributing.md."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from itertools import pairwise
from pathlib import Path

import pytest

import nfda

ROOT = Path(__file__).parent.parent
LAYERS = [
    "_numerics",
    "theory",
    "_core",
    "_ridge",
    "_novelty",
    "_model",
    "_io",
    "_estimator",
    "_network",
    "_tables _signals",
    "_linear",
    "_compact",
    "_pipelines",
    "_plots",
    "_book",
    "datasets evaluation inspection plots",
    "__main__",
    "__init__",
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in sorted((ROOT / "nfda").rglob("*.py"))
    if path.stem != "_modidx"
}


def imports(tree, package="nfda"):
    """Every dotted name imported anywhere in the tree, inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def layer_of(name):
    """The layer of a name in nfda. What comes from the package's front door is at the top."""
    layer = [*name.split("."), ""][1]
    return layer if layer in HEIGHT else "__init__"


def layers_used(module, tree):
    names = imports(tree, module.rpartition(".")[0])
    return {layer_of(name) for name in names if name.split(".")[0] == "nfda"}


def upward_imports(module, tree):
    own = HEIGHT[module.split(".")[1]]
    return {layer for layer in layers_used(module, tree) if HEIGHT[layer] > own}


def code_of(notebook):
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def test_imports_run_one_way():
    upward = {module: upward_imports(module, tree) for module, tree in MODULES.items()}
    assert {module: layers for module, layers in upward.items() if layers} == {}


@pytest.mark.parametrize(
    "line", ["from .._model.rule import Rule", "def f():\n import nfda", "from nfda import load"]
)
def test_an_upward_import_would_be_noticed(line):
    assert upward_imports("nfda._core.rows", ast.parse(line))


def test_theory_needs_nothing_of_the_fitting():
    used = [layers_used(m, tree) for m, tree in MODULES.items() if m.startswith("nfda.theory")]
    assert set().union(*used) == {"theory", "_numerics"}


@pytest.mark.parametrize("library, layer", [("dask", "_core"), ("onnx", "_io")])
def test_an_optional_library_is_named_in_one_layer(library, layer):
    users = {
        layer_of(module)
        for module, tree in MODULES.items()
        for name in imports(tree, module.rpartition(".")[0])
        if name.split(".")[0] == library and name != "onnx.ModelProto"  # to_onnx's return type
    }
    assert users == {layer}


def test_each_folder_of_notebooks_exports_its_own_part():
    for notebook in ROOT.glob("nbs/**/*.ipynb"):
        folder = notebook.relative_to(ROOT / "nbs").parts[:-1]
        exported = re.findall(r"default_exp (\S+)", code_of(notebook))
        if folder == ():
            assert all(module.startswith("theory.") for module in exported), notebook
        elif folder == ("guides",):
            assert not exported, notebook
        elif folder[0] == "engine" and ".ipynb_checkpoints" not in folder:
            mirrored = [part.strip("_") for part in exported[0].split(".")]
            assert mirrored == [*folder[1:], notebook.stem], notebook


def test_guides_use_the_public_api():
    guides = list(ROOT.glob("nbs/guides/*.ipynb"))
    names = {name for guide in guides for name in imports(ast.parse(code_of(guide)))}
    private = {name for name in names if "._" in name}
    assert guides and not private


def test_one_statement_a_line():
    packed = [
        (module, node.lineno)
        for module, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign)
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)
    ]
    assert packed == []


def test_links_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("nbs/**/[!.]*.ipynb")]
    broken = [
        (page.name, target)
        for page in pages
        if ".ipynb_checkpoints" not in page.parts
        for target in re.findall(
            r"\]\(([\w./-]+(?:\.ipynb|\.md|/))(?:#[\w-]+)?\)", page.read_text("utf-8")
        )
        if not (page.parent / target).exists()
    ]
    assert broken == []


def test_every_name_in_theory_is_documented():
    page = (ROOT / "docs" / "theory.md").read_text("utf-8")
    for name in nfda.theory.__all__:
        assert getattr(nfda.theory, name).__doc__ and f"`{name}(" in page, name


def cells_of(notebook):
    return json.loads(notebook.read_text("utf-8"))["cells"]


def test_stored_outputs_can_be_read_without_a_kernel():
    """A warning would show the paths of somebody's machine, and a widget would show nothing."""
    unfit = {
        notebook.name
        for notebook in ROOT.glob("nbs/**/[!.]*.ipynb")
        if ".ipynb_checkpoints" not in notebook.parts
        for cell in cells_of(notebook)
        for output in cell.get("outputs", [])
        if output.get("name") == "stderr"
        or any("widget" in kind for kind in output.get("data", []))
    }
    assert unfit == set()


@pytest.mark.parametrize(
    "chapter", sorted(ROOT.glob("nbs/*.ipynb"))[:-1], ids=lambda path: path.stem
)
def test_a_chapter_has_captions_a_failing_check_and_folded_solutions(chapter):
    cells = cells_of(chapter)
    for cell, following in pairwise(cells):
        if any("image/png" in output.get("data", []) for output in cell.get("outputs", [])):
            assert following["source"][0].startswith("*Figure ")
    assert "with must_fail():" in code_of(chapter)
    solutions = [cell for cell in cells if cell["source"][0].startswith("# Solution")]
    assert [cell["metadata"]["jupyter"]["source_hidden"] for cell in solutions] == [True, True]


def test_every_figure_has_alternative_text():
    pages = [ROOT / "index.ipynb", *ROOT.glob("nbs/**/[!.]*.ipynb")]
    drawn = [
        (page.name, "".join(cell["source"]))
        for page in pages
        if ".ipynb_checkpoints" not in page.parts
        for cell in cells_of(page)
        if any("image/png" in output.get("data", []) for output in cell.get("outputs", []))
    ]
    assert drawn and [name for name, code in drawn if '#| fig-alt: "' not in code] == []


def test_the_closing_chapter_has_a_row_for_every_function_of_a_theorem():
    closing = sorted(ROOT.glob("nbs/*.ipynb"))[-1].read_text("utf-8")
    helpers = {
        "with_ones",
        "scatter_matrices",
        "network_residual",
        "series_patches",
        "lift_patches",
    }
    assert {name for name in nfda.theory.__all__ if f"`{name}`" not in closing} == helpers


def test_the_workflow_tries_every_floor():
    root = Path(__file__).parent.parent
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["onnx"]
    floors = [line.split(">=") for line in needed if ">=" in line]
    pins = [f"{name}=={floor if '.' in floor else floor + '.0'}.*" for name, floor in floors]
    assert (root / "tools" / "floors.txt").read_text().splitlines()[1:] == pins


def test_no_folder_of_notebooks_is_mistaken_for_a_package():
    """A notebook's folder is on its path, and libraries probe for optional packages by name."""
    folders = sorted({str(notebook.parent) for notebook in ROOT.glob("nbs/**/*.ipynb")})
    script = (
        f"import sys; sys.path += {folders}\n"
        "import cvxpy, dask.array, dask.dataframe, distributed, matplotlib.pyplot, nfda, onnx\n"
        "print([getattr(module, '__path__', '') for module in list(sys.modules.values())])"
    )
    paths = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert b"dask" in paths and str(ROOT / "nbs").encode() not in paths
