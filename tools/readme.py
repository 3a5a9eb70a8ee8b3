"""Write README.md, and its pictures, from index.ipynb. Needs no Quarto."""

import re
from pathlib import Path

import nbformat
from nbconvert import MarkdownExporter

notebook = nbformat.read("index.ipynb", 4)
notebook.metadata.language_info = {"name": "python"}
for cell in notebook.cells:
    if "#| echo: false" in cell.source:
        cell.metadata.transient = {"remove_source": True}
notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith("#| hide")]
text, resources = MarkdownExporter().from_notebook_node(notebook)
descriptions = re.findall(r'#\| fig-alt: "(.+)"', "\n".join(cell.source for cell in notebook.cells))
for number, (name, image) in enumerate(resources["outputs"].items(), 1):
    picture = Path("docs") / f"readme_{number}.png"
    picture.write_bytes(image)
    text = text.replace(f"![png]({name})", f"![{descriptions[number - 1]}]({picture.as_posix()})")
text = re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)^ +$", "", text)).strip()
banner = "<!-- Generated from index.ipynb by `make export`. -->"
Path("README.md").write_text(f"{banner}\n\n{text}\n", encoding="utf-8")
