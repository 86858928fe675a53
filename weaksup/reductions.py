"""One estimator for each kind of weak label. No module of the core imports this one."""

from weaksup_reductions import *  # noqa: F403
from weaksup_reductions import __all__ as __all__
