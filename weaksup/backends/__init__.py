"""Estimators of the mixture proportion κ. This module registers them as any plugin would."""

from weaksup.backends.base import Backend
from weaksup.backends.class_probability import ClassProbabilityBackend
from weaksup.hookspecs import hookimpl

__all__ = ["Backend", "ClassProbabilityBackend"]


@hookimpl
def weaksup_register_backends() -> dict[str, type[Backend]]:
    return {"class_probability": ClassProbabilityBackend}
