"""Find and fix wrong labels in scikit-learn's handwritten digits.

The images are real (Alpaydin and Kaynak, UCI). The wrong labels are planted, so that every answer
can be checked against the truth.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from weaksup.datasets import flip_labels
from weaksup.reductions import LabelNoiseClassifier

X, X_test, y_true, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

mistakes = {(1, 7): 0.3, (3, 8): 0.35, (4, 9): 0.4, (5, 6): 0.25, (9, 3): 0.2}
flip_rates = np.eye(10)
for (true, given), rate in mistakes.items():
    flip_rates[true, [true, given]] = 1 - rate, rate
y = flip_labels(y_true, flip_rates, random_state=0)

classifier = LabelNoiseClassifier(criterion="accuracy", random_state=0).fit(X, y)

print("Flip rates above 0.05   estimated  actual")
for true, given in np.argwhere((classifier.flip_rates_ > 0.05) & ~np.eye(10, dtype=bool)):
    estimated, actual = classifier.flip_rates_[true, given], np.mean(y[y_true == true] == given)
    print(f"  {true} labelled as {given} {estimated:15.2f} {actual:7.2f}")

rows = classifier.label_errors()
found, planted = np.sum(y[rows] != y_true[rows]), np.sum(y != y_true)
print(f"\n{len(rows)} rows are flagged, which finds {found} of {planted} wrong labels. The worst:")
for row in rows[:5]:
    suggested = classifier.classes_[classifier.posterior_[row].argmax()]
    print(f"  row {row:4}: labelled {y[row]}, suggested {suggested}, truly {y_true[row]}")

trusting = LabelNoiseClassifier(flip_rates=np.eye(10), criterion="accuracy", random_state=0)
models = {
    "weaksup": classifier,
    "the same scorer, trusting the labels": trusting.fit(X, y),
    "a random forest, trusting the labels": RandomForestClassifier(random_state=0).fit(X, y),
}
accuracy = {name: np.mean(model.predict(X_test) == y_test) for name, model in models.items()}
print("\nAccuracy on clean test labels")
for name, value in accuracy.items():
    print(f"  {name:37} {value:.3f}")
