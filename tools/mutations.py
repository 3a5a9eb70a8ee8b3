"""Plant errors in the functions that the chapters export, and see each chapter reject them.

Each sign, factor, index and argument is changed in turn, and `harmless.toml` says why a few of
those changes are no errors. Usage: python tools/mutations.py [nbs/CHAPTER.ipynb ...]
A chapter starts once, and is forked for each error, so this does not run on Windows.
"""

import ast
import copy
import io
import multiprocessing
import os
import sys
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import nbformat
from joblib import Parallel, delayed

ROOT = Path(__file__).resolve().parent.parent
HARMLESS = tomllib.loads((ROOT / "tools" / "harmless.toml").read_text("utf-8"))
PATIENCE = 40  # seconds for the rest of a chapter; the longest needs about ten
OPPOSITES = [
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.Gt, ast.LtE),
    (ast.Lt, ast.GtE),
    (ast.Eq, ast.NotEq),
]
SWAPS = dict(OPPOSITES) | {second: first for first, second in OPPOSITES}
SLIPS = {"np.ndarray": "{0} = {0}[::-1]", "float": "{0} += 1", "int": "{0} += 1"}  # of an argument
OUTCOMES = {0: "passed", 1: "failed a check", 2: "crashed", None: "never ended"}


class Mutant(NamedTuple):
    function: str
    change: str
    definition: ast.FunctionDef


def errors_for(node: ast.AST) -> Iterator[ast.AST]:
    """What could have been written by mistake in this node's place."""
    wrong: Any = copy.deepcopy(node)
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in SWAPS:
            wrong.op = SWAPS[type(op)]()
            yield wrong
        case ast.Compare(ops=[op]) if type(op) in SWAPS:
            wrong.ops = [SWAPS[type(op)]()]
            yield wrong
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            yield operand
        case ast.Constant(value=value) if type(value) in (int, float):
            yield ast.Constant(value + 1)
        case ast.Return(value=value):
            for i, part in enumerate(value.elts if isinstance(value, ast.Tuple) else [value]):
                wrong = copy.deepcopy(node)
                doubled = ast.BinOp(ast.Constant(2), ast.Mult(), part)
                if isinstance(value, ast.Tuple):
                    wrong.value.elts[i] = doubled
                else:
                    wrong.value = doubled
                yield wrong


def formulas(node: ast.AST) -> Iterator[ast.AST]:
    """All the nodes but refusals of bad input, which are the business of tests/."""
    refusal = isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise)
    if not refusal:
        yield node
        for child in ast.iter_child_nodes(node):
            yield from formulas(child)


def wrong_definitions(function: ast.FunctionDef) -> Iterator[ast.FunctionDef]:
    for statement in function.body:
        for node in formulas(statement):
            for wrong in errors_for(node):
                yield copy.deepcopy(function, {id(node): wrong})
    for argument in function.args.args:
        if slip := SLIPS.get(ast.unparse(argument.annotation)):
            definition = copy.deepcopy(function)
            start = 1 if ast.get_docstring(function) else 0
            definition.body[start:start] = ast.parse(slip.format(argument.arg)).body
            yield definition


def mutants(cell: str) -> Iterator[Mutant]:
    for function in ast.parse(cell).body if "#| export" in cell else []:
        if isinstance(function, ast.FunctionDef):
            lines = set(ast.unparse(function).splitlines())
            for definition in wrong_definitions(function):
                change = next(
                    new for new in ast.unparse(definition).splitlines() if new not in lines
                )
                yield Mutant(function.name, change.strip(), definition)


def code_of(chapter: Path) -> list[str]:
    cells = nbformat.read(chapter, 4).cells
    return [c.source for c in cells if c.cell_type == "code" and "#| slow" not in c.source]


def run(cells: list[str], names: dict[str, Any]) -> None:
    for cell in cells:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            exec(cell, names)
        plt.close("all")


def outcome(cells: list[str], names: dict[str, Any]) -> str:
    """How the cells end, in a copy of this process."""

    def attempt() -> None:
        try:
            run(cells, names)
        except Exception as error:
            os._exit(1 if isinstance(error, AssertionError) else 2)
        os._exit(0)

    child = multiprocessing.get_context("fork").Process(target=attempt)
    child.start()
    child.join(PATIENCE)
    ended = OUTCOMES.get(child.exitcode, "crashed")
    child.kill()
    return ended


def trial(chapter: Path) -> list[tuple[Mutant, str]]:
    os.chdir(chapter.parent)
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    cells = code_of(chapter)
    first = next(i for i, cell in enumerate(cells) if any(mutants(cell)))
    names: dict[str, Any] = {}
    run(cells[:first], names)  # no further: a solver's threads would not survive the fork
    if (ended := outcome(cells[first:], names)) != "passed":
        raise RuntimeError(f"With no error planted, {chapter.name} {ended}.")
    results = []
    for i, cell in enumerate(cells):
        for mutant in mutants(cell):
            planted = [*cells[first : i + 1], ast.unparse(mutant.definition), *cells[i + 1 :]]
            results.append((mutant, outcome(planted, names)))
    return results


def complaints(results: list[tuple[Mutant, str]]) -> Iterator[str]:
    for function in dict.fromkeys(mutant.function for mutant, _ in results):
        own = [(mutant.change, ended) for mutant, ended in results if mutant.function == function]
        if not any(ended == "failed a check" for _, ended in own):
            yield f"{function}: no planted error failed a check"
        passed = {change for change, ended in own if ended == "passed"}
        excuses = [part for parts in HARMLESS.get(function, {}).values() for part in parts]
        for line in sorted(passed):
            if not any(part in line for part in excuses):
                yield f"{function}: the chapter accepts {line}"
        for part in excuses:
            if not any(part in line for line in passed):
                yield f"{function}: needs no excuse for {part}"


if __name__ == "__main__":
    chapters = [Path(name).resolve() for name in sys.argv[1:]] or ROOT.glob("nbs/*.ipynb")
    chapters = [path for path in chapters if "#| export" in "".join(code_of(path))]
    chapters.sort(key=lambda path: -len("".join(code_of(path))))  # the slowest starts first
    total: Counter[str] = Counter()
    faults = []
    trials = Parallel(2, return_as="generator")(map(delayed(trial), chapters))
    for chapter, results in zip(chapters, trials, strict=True):
        counts = Counter(ended for _, ended in results)
        total += counts
        found = list(complaints(results))
        faults += found
        print(f"{chapter.stem}: {dict(counts)}", *found, sep="\n  ", flush=True)
    print(f"{total.total()} planted errors: {dict(total)}")
    sys.exit(f"{len(faults)} faults in the book's checks." if faults else 0)
