"""Planted wrong labels, in numeric data and in frames, beside cleanlab."""

from functools import partial

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.audits import by_cleanlab, by_weaksup, judge
from benchmarks.baselines import extra_trees
from benchmarks.data import Data
from benchmarks.measures import timed, total_variation
from benchmarks.planted import blobs, flip_by_class, flip_evenly, position, split
from benchmarks.tables import Comparison, Table

METHODS = {
    "weaksup": by_weaksup,
    "cleanlab, forest": partial(by_cleanlab, scorer=RandomForestClassifier(random_state=0)),
    "cleanlab, extra trees": partial(by_cleanlab, scorer=extra_trees()),
    "weaksup, logistic": partial(by_weaksup, scorer=LogisticRegression()),
    "cleanlab, logistic": by_cleanlab,
}
FRAMES = {
    "Adult": "adult",
    "salaries": "employee_salaries",
    "game genres": "videogame_genre",
    "AG News (text)": "ag_news",
    "TREC (text)": "trec",
}


def planted_flips(data: Data) -> Table:
    for method in METHODS.values():  # so that none is timed while it loads its modules
        method(*blobs(200, 2, 2, np.random.default_rng(0)))
    found = Comparison("Rates")
    for X, y, rng in data.clean():
        for rates, most in [("constant", 8000), ("uneven", 4000)]:
            train, test = split(len(y), most, rng)
            if rates == "constant":
                weak = flip_by_class(y[train], rng)
            else:
                weak = flip_evenly(y[train], rng, 0.5 * position(X[train], rng) ** 2)
            actual = confusion_matrix(y[train], weak, normalize="true")
            for name, method in METHODS.items():
                audit, seconds = timed(method, X[train], weak)
                found.add(rates, name, {"flip rates": total_variation(audit.flip_rates, actual)})
                found.add(rates, name, judge(audit, weak, y[train], X[test], y[test]))
                found.add(rates, name, {"seconds": seconds})
    return found.table()


def frames(data: Data) -> Table:
    from skrub import TableVectorizer

    peer = partial(_by_cleanlab_on_frame, vectorizer=TableVectorizer())
    rows = []
    for seed, title in enumerate(data.some(list(FRAMES))):
        (frame, y), rng = data.frame(FRAMES[title]), np.random.default_rng(seed)
        train, test = split(len(y), 4000, rng)
        weak, figures = flip_evenly(y[train], rng), []
        for method in (by_weaksup, peer):
            audit, seconds = timed(method, frame.iloc[train], weak)
            errors = judge(audit, weak, y[train], frame.iloc[test], y[test])
            figures.append([errors["1 − AP"], errors["test error"], seconds])
        rows.append([title, *np.transpose(figures).ravel()])
    header = ["1 − AP", "cleanlab's", "Test error", "cleanlab's", "Seconds", "cleanlab's"]
    return Table(["Frame", *header], rows)


def _by_cleanlab_on_frame(frame, y, vectorizer):
    if frame.shape[1] == 1:
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        encoder, scorer = make_column_transformer((words, 0)), LogisticRegression(max_iter=1000)
    else:
        encoder = make_pipeline(vectorizer, FunctionTransformer(np.asarray))
        scorer = HistGradientBoostingClassifier(random_state=0)
    audit = by_cleanlab(encoder.fit_transform(frame), y, scorer)
    return audit._replace(classifier=make_pipeline(encoder, audit.classifier.clf))
