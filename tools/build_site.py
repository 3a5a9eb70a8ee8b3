"""Copy the notebooks, the manual and the reference into _proc/, as Quarto should show them.

nbdev's own site shows exported code as signatures, and a book must show the code.
"""

import re
import shutil
from pathlib import Path

import nbformat
import reference
import yaml

STAGE = Path("_proc")


def with_title(text: str) -> str:
    """The opening heading, and any quotation under it, as front matter."""
    title, summary, rest = re.match(r"# (.+)\n*(?:> (.+))?(?s:(.*))", text).groups()
    matter = {"title": title} | ({"subtitle": summary} if summary else {})
    return f"---\n{yaml.safe_dump(matter, allow_unicode=True)}---\n{rest}"


def folded(cell: nbformat.NotebookNode, summary: str) -> None:
    cell.source = f"#| code-fold: true\n#| code-summary: {summary}\n{cell.source}"


def staged(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, 4)
    first, *others = notebook.cells
    cells = [nbformat.v4.new_raw_cell(with_title(first.source))]
    for cell in others:
        hidden = cell.metadata.pop("jupyter", None)
        cell.source = re.sub(r"(?m)^#\| (export.*|slow|default_exp .*)$\n?", "", cell.source)
        drawn = any("image/png" in output.get("data", {}) for output in cell.get("outputs", []))
        if cell.source.startswith("# Solution"):  # it goes inside the fold of its exercise
            cells[-1].source = cells[-1].source.removesuffix("</details>")
            cells += [cell, nbformat.v4.new_markdown_cell("</details>")]
        elif hidden and not drawn and cells[-1].cell_type == "code":  # the set-up shares one fold
            cells[-1].source += f"\n\n{cell.source}"
        elif cell.source:
            if hidden or (drawn and path.parent.name == "nbs"):
                folded(cell, "Imports" if hidden else "Code for the figure")
            cells.append(cell)
    notebook.cells = cells
    notebook.nbformat_minor = 5
    notebook.metadata.language_info = {"name": "python"}
    return notebook


if __name__ == "__main__":
    shutil.rmtree(STAGE, ignore_errors=True)
    for folder in ("nbs", "docs"):
        shutil.copytree(folder, STAGE / folder, ignore=shutil.ignore_patterns(".*"))
    for name in (
        "index.ipynb",
        "_quarto.yml",
        "CHANGELOG.md",
        "LICENSE",
        "CITATION.cff",
        "nfda/data/SRBCT-NOTICE.txt",
    ):
        (STAGE / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(name, STAGE / name)
    for path in STAGE.rglob("*.ipynb"):
        nbformat.write(staged(path), path)
    for path in [STAGE / "CHANGELOG.md", *STAGE.glob("docs/*.md")]:
        path.write_text(with_title(path.read_text("utf-8")), "utf-8")
    (STAGE / "reference").mkdir()
    for name, text in reference.pages().items():
        (STAGE / "reference" / name).write_text(text, "utf-8")
