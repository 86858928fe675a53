"""Estimators of the mixture proportion κ. This module registers them as any plugin would."""

from weaksup.backends.base import Backend
from weaksup.backends.class_probability import ClassProbabilityBackend
from weaksup.backends.evidence_curve import EvidenceCurve
from weaksup.backends.kernel import KernelBackend
from weaksup.backends.roc import ROCBackend
from weaksup.backends.vc import VCBackend
from weaksup.hookspecs import hookimpl

__all__ = [
    "Backend",
    "ClassProbabilityBackend",
    "EvidenceCurve",
    "KernelBackend",
    "ROCBackend",
    "VCBackend",
]


@hookimpl
def weaksup_register_backends() -> dict[str, type[Backend]]:
    return {
        "class_probability": ClassProbabilityBackend,
        "kernel": KernelBackend,
        "roc": ROCBackend,
        "vc": VCBackend,
    }
