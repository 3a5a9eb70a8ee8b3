"""Write the README's comparison into index.ipynb, from the tables of docs/benchmarks.md."""

import re
from pathlib import Path

import nbformat

PAGE = Path("docs/benchmarks.md").read_text("utf-8")
MARK = "<!-- headlines -->"


def section(name: str) -> str:
    return PAGE.split(f"<!-- {name} -->")[1]


def table(name: str, number: int = 0) -> dict[str, dict[str, list[float]]]:
    """The numbers in each cell of one of a section's tables, by row and then column."""
    lines = re.findall(r"(?m)(?:^\|.*\n)+", section(name))[number].splitlines()
    header, _, *rows = ([cell.strip(" *`") for cell in line.split("|")[1:-1]] for line in lines)
    return {
        row[0]: {
            column: [float(found) for found in re.findall(r"\d+\.?\d*", cell)]
            for column, cell in zip(header[1:], row[1:], strict=True)
        }
        for row in rows
    }


def result(accuracy: float, loss: float | None = None, seconds: float | None = None) -> str:
    text = f"{accuracy:g}%" + ("" if loss is None else f", {loss:.3f}")
    return text if seconds is None else f"{text} in {seconds:.3g} s"


def tabarena() -> list[str]:
    *tasks, means = table("tabarena").values()
    n_ahead = sum(task["nfda"][0] < 1 for task in tasks)
    ours, mlp, transformer = (means[name][0] for name in ("nfda", "RealMLP, tuned", "TabICLv2"))
    return [
        "[20 tasks of TabArena](docs/benchmarks.md#tabarena): error over its bagged CatBoost's",
        f"{ours:.2f}; we are ahead on {n_ahead}",
        f"that CatBoost: 1; tuned RealMLP: {mlp:.2f}; TabICLv2, a pretrained transformer: "
        f"{transformer:.2f}",
    ]


def tables() -> list[list[str]]:
    small, wild, large = table("small"), table("wild"), table("large")
    means, seconds = small["mean"], small["CPU seconds"]
    losses = small["TabularFDA`'s wins to losses, accuracy"]["CatBoost"][1]
    raw = {
        name: result(*row["accuracy, %"], *row["log loss"], *row["CPU seconds"])
        for name, row in wild.items()
    }
    rows = [
        [
            "24 mixed tables of up to 2,000 rows: accuracy, log loss",
            f"`TabularFDA`: {result(*means['TabularFDA'], *seconds['TabularFDA'])}",
            f"plain CatBoost: {result(*means['CatBoost'], *seconds['CatBoost'])}; "
            f"it is more accurate on {losses:.0f}",
        ],
        [
            "233 raw tables, with ids, dates and repeats",
            f"`TabularFDA`: {raw['TabularFDA']}",
            f"scikit-learn's boosting: {raw['Boosting']}",
        ],
    ]
    for task, name in [
        ("12 tables of 10,000 to 30,000 rows", "guiding"),
        ("Six more, kept back from the design", "kept back"),
    ]:
        ours, cat, boost = (result(*large[name][m]) for m in ("TabularFDA", "CatBoost", "Boosting"))
        rows.append([task, f"`TabularFDA`: {ours}", f"plain CatBoost: {cat}; boosting: {boost}"])
    return rows


def regression() -> list[str]:
    ratios = [row["over CatBoost's"][0] for row in table("regression").values()]
    n_ahead = sum(ratio > 1 for ratio in ratios)
    error, time = re.findall(r"(\d\.\d+) of CatBoost's", section("regression"))
    return [
        "Ten tables with a number to predict",
        f"`TabularFDARegressor`: {error} of plain CatBoost's error, in {time} of its time",
        f"CatBoost is ahead on {n_ahead}, by up to {max(ratios) - 1:.1%}",
    ]


def numbers() -> list[str]:
    accuracy, loss = (table("tabular", number)["mean"] for number in (0, 1))
    seconds = table("tabular", 3)["sum"]
    ours, mlp = (result(*accuracy[m], *loss[m], *seconds[m]) for m in ("NeuralFDA", "MLP"))
    compact = result(*table("compact")["mean; seconds in all"]["CompactFDA"])
    svc = result(*accuracy["SVC grid"], None, *seconds["SVC grid"])
    return [
        "Eight tables of numbers",
        f"`NeuralFDA`: {ours}; `CompactFDA`: {compact}",
        f"grid-searched SVC: {svc}; MLP: {mlp}",
    ]


def eeg(model: str) -> str:
    scores = table("eeg")
    hands, p300 = (scores[task][model][0] for task in ("left or right hand, %", "P300, AUC in %"))
    return f"{hands:g}%; {p300 / 100:.2f}"


def signals() -> list[list[str]]:
    ucr, spectra, images = (
        table("archive")["29 UCR sets"],
        table("spectra")["mean"],
        table("images"),
    )
    series, rocket = (result(ucr[m][0], None, ucr[m][-1]) for m in ("SeriesFDA", "MiniRocket"))
    ours, mlp, cnn = (
        result(*images["accuracy, %"][m], None, *images["fit, s"][m])
        for m in ("ImageFDA", "MLP", "small CNN")
    )
    return [
        [
            "29 UCR series",
            f"`SeriesFDA`: {series}",
            f"MiniRocket: {rocket}; HIVE-COTE 2, as published: {result(*ucr['HIVE-COTE 2'])}",
        ],
        [
            "[EEG](docs/benchmarks.md#eeg): left or right hand; a P300's AUC",
            f"`SeriesFDA`: {eeg('SeriesFDA')}",
            f"pyRiemann, with a recipe for each: {eeg('pyRiemann')}",
        ],
        [
            "Six sets of spectra",
            "; ".join(f"`{m}`: {result(spectra[m][0])}" for m in ("SeriesFDA", "FisherLDA")),
            f"PLS-DA: {result(*spectra['PLS-DA'])}",
        ],
        ["MNIST", f"`ImageFDA`: {ours}", f"a small CNN: {cnn}; MLP: {mlp}"],
    ]


def genes() -> list[str]:
    ours, peer = (
        "{:.1f}% with {:.0f} genes".format(*table("genes")[method]["mean"])
        for method in ("group (default)", "l1 logistic, CV")
    )
    task = "Five gene sets: mean error"
    return [task, f"`SparseLDA`: {ours}", f"cross-validated l1 logistic regression: {peer}"]


if __name__ == "__main__":
    rows = [tabarena(), *tables(), regression(), numbers(), *signals(), genes()]
    text = "\n".join(
        f"| {' | '.join(row)} |" for row in [["Task", "nfda", "Peers"], ["---"] * 3, *rows]
    )
    notebook = nbformat.read("index.ipynb", 4)
    [cell] = [cell for cell in notebook.cells if MARK in cell.source]
    before, _, after = cell.source.split(MARK)
    cell.source = f"{before}{MARK}\n\n{text}\n\n{MARK}{after}"
    nbformat.write(notebook, "index.ipynb")
