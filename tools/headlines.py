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


def result(accuracy: float, loss: float | None = None) -> str:
    return f"{accuracy}%" + ("" if loss is None else f", loss {loss:.3f}")


def times(name: str, number: int, row: str, threads: int) -> list[str]:
    """A headline's last two cells, from a table of ratios."""
    ratios = table(name, number)[f"time over {row}"]
    return [f"{ratios['in total'][0]:.2f}; median {ratios['median'][0]:.2f}", str(threads)]


def task(text: str, anchor: str) -> str:
    return f"[{text}](docs/benchmarks.md#{anchor})"


def tabarena() -> list[str]:
    *tasks, means, medians = table("tabarena").values()
    n_ahead = sum(each["nfda"][0] < 1 for each in tasks)
    ours, mlp, transformer = (means[name][0] for name in ("nfda", "RealMLP, tuned", "TabICLv2"))
    ratios = table("tabarena", 1)
    total, median = (ratios[row]["ratio"][0] for row in ("sum", "median"))
    return [
        task("20 tasks of TabArena", "tabarena") + ": error, as a share of its CatBoost's",
        f"{ours:.2f}; median {medians['nfda'][0]:.2f}. It is ahead on {n_ahead}",
        f"as published: that CatBoost 1; a tuned RealMLP {mlp:.2f}; "
        f"TabICLv2, a pretrained transformer, {transformer:.2f}",
        f"{total:.2f}; median {median:.2f}, on seven tasks",
        "1",
    ]


def tables() -> list[list[str]]:
    small, wild, large = table("small")["mean"], table("wild"), table("large")["all"]
    raw = {name: result(*row["accuracy, %"], *row["log loss"]) for name, row in wild.items()}
    return [
        [
            task("24 tables of up to 2,000 rows", "tables-with-categories-and-gaps"),
            f"`TabularFDA`: {result(*small['TabularFDA'])}",
            f"plain CatBoost: {result(*small['CatBoost'])}",
            *times("small", 1, "CatBoost's", 1),
        ],
        [
            task("233 raw tables, with ids and dates", "raw-tables"),
            f"`TabularFDA`: {raw['TabularFDA']}",
            f"scikit-learn's boosting: {raw['Boosting']}",
            *times("wild", 1, "Boosting's", 1),
        ],
        [
            task("18 tables of 10,000 to 30,000 rows", "large-tables"),
            f"`TabularFDA`: {result(*large['TabularFDA'][:2])}. On the median table, "
            f"{median_loss('large'):.2f} of CatBoost's loss",
            f"plain CatBoost: {result(*large['CatBoost'][:2])}",
            *times("large", 1, "CatBoost's", 1),
        ],
    ]


def median_loss(name: str) -> float:
    return table(name, 1)["log loss over CatBoost's"]["median"][0]


def regression() -> list[str]:
    *ratios, mean, median = (row["over CatBoost's"][0] for row in table("regression").values())
    return [
        task("Ten tables with a number to predict", "a-number-for-a-label")
        + ": error, as a share of CatBoost's",
        f"`TabularFDARegressor`: {mean:.2f}; median {median:.2f}",
        f"plain CatBoost: 1. It is ahead on {sum(ratio > 1 for ratio in ratios)}",
        *times("regression", 1, "CatBoost's", 1),
    ]


def numbers() -> list[list[str]]:
    accuracy, loss = (table("tabular", number)["mean"] for number in (0, 1))
    compact = table("compact")["mean; seconds in all"]
    return [
        [
            task("Eight tables of numbers", "tables-of-numbers"),
            f"`NeuralFDA`: {result(*accuracy['NeuralFDA'], *loss['NeuralFDA'])}",
            f"an SVM with a grid search: {result(*accuracy['SVC grid'])}",
            *times("tabular", 5, "the SVC grid's", 2),
        ],
        [
            task("The same, with a small network", "small-networks"),
            f"`CompactFDA`: {result(*compact['CompactFDA'][:2])}",
            f"scikit-learn's MLP: {result(*compact['MLP'][:2])}",
            *times("compact", 1, "the MLP's", 2),
        ],
    ]


def eeg(model: str) -> str:
    scores = table("eeg")
    hands, p300 = (scores[name][model][0] for name in ("left or right hand, %", "P300, AUC in %"))
    return f"{hands:g}%; AUC {p300 / 100:.2f}"


def signals() -> list[list[str]]:
    ucr, spectra = table("archive")["29 UCR sets"], table("spectra")["mean"]
    accuracy, seconds = (table("images")[row] for row in ("accuracy, %", "fit, s"))
    return [
        [
            task("29 sets of time series", "further-archives"),
            f"`SeriesFDA`: {result(ucr['SeriesFDA'][0])}",
            f"MiniRocket: {result(ucr['MiniRocket'][0])}; "
            f"HIVE-COTE 2, as published: {result(*ucr['HIVE-COTE 2'])}",
            *times("archive", 1, "MiniRocket's, UCR", 1),
        ],
        [
            task("EEG", "eeg") + ": left or right hand; the P300 response",
            f"`SeriesFDA`: {eeg('SeriesFDA')}",
            f"pyRiemann, set up for each task: {eeg('pyRiemann')}",
            "",
            "",
        ],
        [
            task("Six sets of spectra", "spectra"),
            f"`SeriesFDA`: {result(spectra['SeriesFDA'][0])}",
            f"PLS-DA: {result(*spectra['PLS-DA'])}",
            "",
            "",
        ],
        [
            task("MNIST's handwritten digits", "images"),
            f"`ImageFDA`: {result(*accuracy['ImageFDA'])}",
            f"a small convolutional network: {result(*accuracy['small CNN'])}",
            f"{seconds['ImageFDA'][0] / seconds['small CNN'][0]:.2f}",
            "2",
        ],
    ]


def genes() -> list[str]:
    ours, peer = (
        "{:.1f}% wrong, with {:.0f} genes".format(*table("genes")[method]["mean"])
        for method in ("group (default)", "l1 logistic, CV")
    )
    peer = f"cross-validated l1 logistic regression: {peer}"
    return [task("Five sets of genes", "genes"), f"`SparseLDA`: {ours}", peer, "", ""]


if __name__ == "__main__":
    header = ["Task", "nfda", "Peers", "Time over the peer's", "Threads"]
    rows = [tabarena(), *tables(), regression(), *numbers(), *signals(), genes()]
    text = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    notebook = nbformat.read("index.ipynb", 4)
    [cell] = [cell for cell in notebook.cells if MARK in cell.source]
    before, _, after = cell.source.split(MARK)
    cell.source = f"{before}{MARK}\n\n{text}\n\n{MARK}{after}"
    nbformat.write(notebook, "index.ipynb")
