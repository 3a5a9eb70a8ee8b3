"""Make every link to a section work in JupyterLab, on GitHub and on the site.

Write links as GitHub does: `limits.md#new-rows`. JupyterLab calls that heading `New-rows`, so an
anchor with the link's spelling goes on a line above it. In a notebook that is not yet open,
JupyterLab finds only its own spelling. So a link to a notebook is respelled, and there the anchor
serves the site. Anchors that no link needs are removed.
"""

import re
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import nbformat

CODE = r"(?s:^```.*?^```)|`[^`\n]*`"  # matched first, so that examples are left alone
LINK = re.compile(rf"{CODE}|\]\((?P<file>[\w./-]+\.(?:md|ipynb))?#(?P<name>[^)\s]+)\)", re.M)
HEADING = re.compile(rf"{CODE}|^##+ (?P<title>.+)", re.M)
ANCHOR = re.compile(r'^<a id="[^"]*"></a>\n\n', re.M)

Texts = dict[Path, list[str]]  # a page's text, or a notebook's Markdown cells


def github_name(title: str) -> str:
    return re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")


def jupyter_name(title: str) -> str:
    """JupyterLab's name for a heading, or GitHub's if a link could not hold it as it is."""
    name = re.sub(r"[`*]", "", title).replace(" ", "-")
    return name if re.fullmatch(r"[\w,.:?'-]+", name, re.ASCII) else github_name(title)


def read(root: Path) -> Texts:
    pages = {*root.glob("*.md"), *root.glob("docs/*.md")} - {root / "README.md"}
    texts = {page: [page.read_text("utf-8")] for page in pages}
    for path in [*root.glob("*.ipynb"), *root.glob("nbs/**/*.ipynb")]:
        if ".ipynb_checkpoints" not in path.parts:
            cells = nbformat.read(path, 4).cells
            texts[path] = [cell.source for cell in cells if cell.cell_type == "markdown"]
    return texts


def write(path: Path, texts: list[str]) -> None:
    if path.suffix == ".md":
        path.write_text(texts[0], "utf-8")
        return
    notebook = nbformat.read(path, 4)
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    for cell, text in zip(prose, texts, strict=True):
        cell.source = text
    nbformat.write(notebook, path)


def changes(root: Path) -> tuple[Texts, list[str]]:
    """The new texts of the files that need them, and the links that name no section."""
    old = read(root)
    titles = {
        path: [
            match["title"] for text in texts for match in HEADING.finditer(text) if match["title"]
        ]
        for path, texts in old.items()
    }
    needed: dict[tuple[Path, str], set[str]] = defaultdict(set)
    broken = []

    def respelled(path: Path, link: re.Match[str]) -> str:
        if not link["name"]:
            return link[0]
        target = (path.parent / link["file"]).resolve() if link["file"] else path
        source = root / "index.ipynb" if target == root / "README.md" else target
        for title in titles.get(source, []):
            if github_name(title) == github_name(link["name"]):
                name = jupyter_name(title) if target.suffix == ".ipynb" else github_name(title)
                needed[source, title].add(name)
                return f"]({link['file'] or ''}#{name})"
        broken.append(f"{path.relative_to(root)}: {link[0][2:-1]}")
        return link[0]

    def anchored(path: Path, heading: re.Match[str]) -> str:
        names = sorted(needed.pop((path, heading["title"]), []))
        return "".join(f'<a id="{name}"></a>\n\n' for name in names) + heading[0]

    linked = {
        path: [LINK.sub(partial(respelled, path), ANCHOR.sub("", text)) for text in texts]
        for path, texts in old.items()
    }
    new = {
        path: [HEADING.sub(partial(anchored, path), text) for text in texts]
        for path, texts in linked.items()
    }
    return {path: texts for path, texts in new.items() if texts != old[path]}, sorted(broken)


if __name__ == "__main__":
    changed, broken = changes(Path.cwd())
    for path, texts in changed.items():
        write(path, texts)
    if broken:
        sys.exit("\n  ".join(["These links name no section below a page's title:", *broken]))
