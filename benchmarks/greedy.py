"""Greedy gates against as many, and twice as many, Gaussian ones."""

from common import evaluate, publish, splits, table

from nfda import NeuralFDA

if __name__ == "__main__":
    rows = []
    for name, n_gates in [("letter", 50), ("mnist", 30)]:
        split = splits(name)[0]
        rows.append([name, n_gates])
        for gates, count in [("greedy", n_gates), ("gaussian", n_gates), ("gaussian", 2 * n_gates)]:
            model = NeuralFDA(gates=gates, n_gates=count, random_state=0, verbose=False)
            result = evaluate(model, *split)
            rows[-1].append(f"{result['accuracy']:.2f}% in {result['fit']:.0f} s")
    publish("greedy", table(["", "P", "P greedy", "P Gaussian", "2P Gaussian"], rows))
