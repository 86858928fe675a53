"""aggregate_votes beside the majority and crowd-kit's Dawid-Skene, on real and generated crowds.

    pip install crowd-kit
    python benchmarks/crowd_votes.py [FOLDER]

Each .npz file in FOLDER has votes, with the columns (item, annotator, label), and y_true, which is
-1 where the class is unknown. Without a folder, the crowds are generated.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene

from weaksup_reductions.votes import aggregate_votes

KINDS = [
    "alike",
    "skills vary",
    "spammers",
    "adversaries",
    "biased",
    "own confusions",
    "hard items",
    "one-way",
]
# Classes, items, annotators, votes for an item, and the largest class share over the smallest.
SHAPES = [(2, 1000, 60, 5, 1), (2, 1500, 100, 3, 7), (5, 800, 400, 4, 1), (50, 1000, 30, 5, 5)]


def generate(kind, shape, rng):
    n_classes, n_items, n_annotators, n_votes, skew = shape
    shares, right = np.geomspace(1, skew, n_classes), np.eye(n_classes)
    y = rng.choice(n_classes, n_items, p=shares / shares.sum())
    skill, guess = rng.beta(3, 2, (n_annotators, 1, 1)), 1 / n_classes
    if kind == "alike":
        skill[:] = 0.55
    if kind == "spammers":
        skill = 0.75 * (rng.random(skill.shape) > 0.45)
    if kind in ("spammers", "biased", "own confusions"):
        rows = n_classes if kind == "own confusions" else 1
        guess = rng.dirichlet(np.full(n_classes, 0.4), (n_annotators, rows))
    if kind == "one-way":  # even experts mistake each odd class for the one before it
        right[1::2] = 0.7 * right[1::2] + 0.3 * right[:-1:2]
    rates = skill * right + (1 - skill) * guess
    if kind == "adversaries":
        rates[4::5] = np.roll(rates[4::5], 1, axis=2)
    # A few annotators cast most of the votes.
    keenness = rng.gumbel(size=(n_items, n_annotators)) - 0.8 * np.log(np.arange(n_annotators) + 2)
    who = np.argsort(-keenness, axis=1)[:, :n_votes].ravel()
    item = np.repeat(np.arange(n_items), n_votes)
    chances = rates[who, y[item]]
    if kind == "hard items":
        hard = rng.beta(0.5, 1.5, (n_items, 1))[item]
        chances = (1 - hard) * chances + hard * rng.dirichlet(np.ones(n_classes), n_items)[item]
    label = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(item), 1))).sum(axis=1)
    return np.column_stack([item, who, label]), y


def majority(table):
    return pd.crosstab(table["task"], table["label"], normalize="index")


def dawid_skene(table):
    return DawidSkene().fit_predict_proba(table)


def ours(table):
    result = aggregate_votes(table["task"], table["worker"], table["label"])
    return pd.DataFrame(result.posterior, result.item_ids, result.classes)


def measure(votes, y):
    """Return each method's error, and the last two's overconfidence and CPU seconds."""
    table, figures = pd.DataFrame(votes, columns=["task", "worker", "label"]), []
    for method in (majority, dawid_skene, ours):
        start = time.process_time()
        posterior = method(table)
        seconds = time.process_time() - start
        posterior = posterior.loc[np.flatnonzero(y >= 0)]
        confidence = posterior.max(axis=1).to_numpy()
        tied = posterior.to_numpy() == confidence[:, None]  # scored as a random choice
        right = (tied & (posterior.columns.to_numpy() == y[y >= 0, None])).sum(axis=1) / tied.sum(1)
        figures.append([1 - right.mean(), confidence.mean() - right.mean(), seconds])
    return np.delete(np.transpose(figures), [3, 6])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder, rng = parser.parse_args().folder, np.random.default_rng(0)
    if folder:
        files = {path.stem: np.load(path) for path in sorted(folder.glob("*.npz"))}
        crowds = {name: [(data["votes"], data["y_true"])] for name, data in files.items()}
    else:
        crowds = {kind: [generate(kind, shape, rng) for shape in SHAPES] for kind in KINDS}
    print(f"{'':20}{'error':27}{'overconfidence':18}seconds")
    print(f"{'':18}", *(f"{name:>8}" for name in ["majority", *["D-S", "weaksup"] * 3]))
    rows = []
    for name, tasks in crowds.items():
        rows.append(np.mean([measure(*task) for task in tasks], axis=0))
        print(f"{name:18}", *(f"{each:8.3f}" for each in rows[-1]), flush=True)
    print(f"{'mean':18}", *(f"{each:8.3f}" for each in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
