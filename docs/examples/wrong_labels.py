"""The review loop: audit labels, check a hundred rows, and retrain.

The images are scikit-learn's handwritten digits (Alpaydin and Kaynak, UCI). A rough model labels
them, so its errors follow the features, and every answer can be checked against the truth.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from weaksup.reductions import LabelNoiseClassifier

X, X_test, truth, truth_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
y = GaussianNB().fit(X, truth).predict(X)
is_wrong = y != truth
print(f"{is_wrong.sum()} of {len(y):,} labels are wrong, which is {is_wrong.mean():.1%}.")


def report(title, classifier):
    low, high = classifier.wrong_share_interval_
    flagged = classifier.label_error_proba_ > 0.5
    accuracy = np.mean(classifier.predict(X_test) == truth_test)
    print(f"\n{title}")
    print(f"  estimated wrong       {classifier.wrong_share_:.1%} ({low:.1%} to {high:.1%})")
    print(f"  flagged               {flagged.sum()}, of which {is_wrong[flagged].sum()} are wrong")
    print(f"  accuracy on new rows  {accuracy:.1%}")


alone = LabelNoiseClassifier(criterion="accuracy", random_state=0).fit(X, y)
report("From the labels alone, which cannot show errors that follow the features", alone)

rows = alone.rows_to_check(100)
gold = np.full(len(y), np.nan)
gold[rows] = truth[rows]  # what you find when you check them
checked = LabelNoiseClassifier(criterion="accuracy", random_state=0).fit(X, y, gold=gold)
report("After checking 100 rows", checked)

print("\nThe worst labels that are still unchecked")
for row in [row for row in checked.label_errors() if row not in rows][:5]:
    suggested = checked.classes_[checked.posterior_[row].argmax()]
    print(f"  row {row:4}: labelled {y[row]}, suggested {suggested}, truly {truth[row]}")
