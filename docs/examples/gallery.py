"""Draw the four displays, and save them as gallery.png in the working directory.

The data are scikit-learn's copies of UCI's digits (Alpaydin and Kaynak) and Wisconsin breast cancer
(Wolberg, Street and Mangasarian). The contamination is planted.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split

from weaksup import estimate_proportion
from weaksup.datasets import flip_labels
from weaksup.plots import CorrectedROCDisplay, EvidenceDisplay, MixingDisplay, SharesDisplay
from weaksup.reductions import ClassSkewClassifier, LabelNoiseClassifier

figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
X, y = load_digits(return_X_y=True)

# Among four digits, some 1s are labelled 7, and some 3s are labelled 8.
kept = np.isin(y, [1, 3, 7, 8])
flip_rates = [[0.7, 0, 0.3, 0], [0, 0.8, 0, 0.2], [0, 0, 1, 0], [0, 0, 0, 1]]
given = flip_labels(y[kept], flip_rates, random_state=0)
noise = LabelNoiseClassifier(random_state=0).fit(X[kept], given)
MixingDisplay.from_estimator(noise, kind="flip_rates", ax=axes[0, 0])

# The digits below 4 make up four tenths of the mixture.
X_known, X_batch, y_known, y_batch = train_test_split(X, y, test_size=0.5, random_state=0)
result = estimate_proportion(X_batch, X_known[y_known < 4], random_state=0)
EvidenceDisplay.from_result(result, ax=axes[0, 1])

# In this batch, greater digits are more common.
skewed = np.random.default_rng(0).random(len(y_batch)) < (y_batch + 1) / 10
skew = ClassSkewClassifier(random_state=0).fit(X_known, y_known)
SharesDisplay.from_estimator(skew, X_batch[skewed], ax=axes[1, 0])

# The test labels are as noisy as the training labels.
cancer = load_breast_cancer()
given = flip_labels(cancer.target_names[cancer.target], [[0.9, 0.1], [0.2, 0.8]], random_state=0)
X_train, X_test, y_train, y_test = train_test_split(
    cancer.data, given, test_size=0.5, random_state=0
)
noise = LabelNoiseClassifier(flip_rates=[[0.9, 0.1], [0.2, 0.8]], random_state=0).fit(
    X_train, y_train
)
CorrectedROCDisplay.from_estimator(noise, X_test, y_test, pos_label="malignant", ax=axes[1, 1])

figure.savefig("gallery.png", dpi=90)
