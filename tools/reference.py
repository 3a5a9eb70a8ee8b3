"""A page of Markdown for every public name, from its signature and docstring."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from numpydoc.docscrape import NumpyDocString

MODULES = [
    "nfda",
    "nfda.evaluation",
    "nfda.inspection",
    "nfda.plots",
    "nfda.datasets",
    "nfda.theory",
]


def public_names() -> Iterator[tuple[str, str, Any]]:
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                yield module.__name__, name, value


def call(name: str, value: Any) -> str:
    """The signature without its annotations, which the docstring says better."""
    parameters = inspect.signature(value).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    text = str(inspect.Signature(bare)).replace("<class 'numpy.float32'>", "numpy.float32")
    return f"```{{.python .code-overflow-wrap}}\n{name}{text}\n```"


def first_line(value: Any) -> str:
    return inspect.getdoc(value).splitlines()[0]


def described(name: str, value: Any) -> Iterator[str]:
    doc = NumpyDocString(inspect.getdoc(value))
    yield call(name, value)
    yield "\n".join([*doc["Summary"], "", *doc["Extended Summary"]])
    for section in ("Parameters", "Attributes", "Returns", "Raises"):
        if doc[section]:
            yield f"**{section}**"
        for entry in doc[section]:
            term = " : ".join(filter(None, [entry.name and f"`{entry.name}`", entry.type]))
            yield f"{term}\n:   {' '.join(entry.desc)}" if entry.desc else term


def methods(kind: type) -> Iterator[tuple[str, Any]]:
    """Those that nfda defines; the rest are scikit-learn's."""
    for name, value in inspect.getmembers(kind, inspect.isfunction):
        if value.__module__.startswith("nfda") and (name[0] != "_" or name == "__call__"):
            yield name, value


def derivation(function: Any) -> str:
    """A link to the notebook that exports a function."""
    source = inspect.getsource(inspect.getmodule(function))
    notebook = re.search(r"File to edit: [./]*(\S+\.ipynb)", source)[1]
    return f"[Its notebook](../{notebook}) has the derivation and the notation."


def page(module: str, name: str, value: Any) -> str:
    parts = [f'---\ntitle: "{name}"\n---', *described(f"{module}.{name}", value)]
    if module == "nfda.theory":
        parts.append(derivation(value))
    for method, function in methods(value) if inspect.isclass(value) else []:
        parts += [f"## `{method}`", *described(method, function)]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[str, str]:
    """By file name."""
    index = ['---\ntitle: "Every public name"\n---']
    for heading in MODULES:
        index.append(f"\n## `{heading}`\n")
        for module, name, value in public_names():
            if module == heading:
                index.append(f"- [`{name}`]({module}.{name}.md): {first_line(value)}")
    found = {
        f"{module}.{name}.md": page(module, name, value) for module, name, value in public_names()
    }
    return found | {"index.md": "\n".join(index) + "\n"}
