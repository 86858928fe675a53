"""Out-of-sample scores of the weak labels."""

from weaksup.scoring._default.estimator import DefaultScorer
from weaksup.scoring._default.landmarks import Landmarks
from weaksup.scoring._features import FeatureEncoder, ordered_features
from weaksup.scoring._findings import Findings
from weaksup.scoring._pooled_rows import holdout_units, settle_columns
from weaksup.scoring._samples import Samples
from weaksup.scoring._scorer import Scorer
from weaksup.scoring._scoring import Scoring
from weaksup.scoring._table.readings import ColumnReadings
from weaksup.scoring._units import RelatedRows
from weaksup.scoring._working_model import needs_subsample, rows_to_test

__all__ = [
    "ColumnReadings",
    "DefaultScorer",
    "FeatureEncoder",
    "Findings",
    "Landmarks",
    "RelatedRows",
    "Samples",
    "Scorer",
    "Scoring",
    "holdout_units",
    "needs_subsample",
    "ordered_features",
    "rows_to_test",
    "settle_columns",
]
