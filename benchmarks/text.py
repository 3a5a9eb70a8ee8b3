"""Sparse text in 77 classes."""

import pandas as pd
from common import data_file, evaluate, isolated, publish, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from nfda import FisherLDA, NeuralFDA, TabularFDA

TRAINING_ROWS = 10_003
MODELS = {
    "`TabularFDA()`, on the frame": TabularFDA(random_state=0, verbose=False),
    "`NeuralFDA()`": NeuralFDA(random_state=0, verbose=False),
    "`FisherLDA()`": FisherLDA(),
    "`LogisticRegression(C=10)`": LogisticRegression(C=10, max_iter=1000),
}
FORMATS = {"accuracy": ".1f", "log loss": ".2f", "fit": ".1f", "gap": ".0e", "mismatch": ".0e"}


def run(name: str) -> dict[str, float]:
    frame = pd.read_csv(data_file("banking77.csv.gz"))
    train, test = frame[:TRAINING_ROWS], frame[TRAINING_ROWS:]
    if isinstance(MODELS[name], TabularFDA):
        return evaluate(MODELS[name], train[["text"]], test[["text"]], train.target, test.target)
    words = TfidfVectorizer().fit(train.text)
    X, X_test = words.transform(train.text), words.transform(test.text)
    return evaluate(MODELS[name], X, X_test, train.target, test.target)


if __name__ == "__main__":
    results = {name: isolated(run, name) for name in MODELS}
    rows = [
        [name, *(format(r[key], f) for key, f in FORMATS.items())] for name, r in results.items()
    ]
    header = ["accuracy, %", "log loss", "fit, s", "gap", "network against lifted log ratio"]
    publish("text", table(["", *header], rows))
