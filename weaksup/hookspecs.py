"""The hooks through which plugins, built-in or not, add backends, reductions and scorers."""

from collections.abc import Mapping

import pluggy

hookspec = pluggy.HookspecMarker("weaksup")
hookimpl = pluggy.HookimplMarker("weaksup")


@hookspec
def weaksup_register_backends() -> Mapping[str, type]:  # type: ignore[empty-body]
    """Return subclasses of `weaksup.Backend`, by the names that users will call them."""


@hookspec
def weaksup_register_reductions() -> Mapping[str, type]:  # type: ignore[empty-body]
    """Return subclasses of `weaksup.Reduction`, by the names that users will call them."""


@hookspec
def weaksup_register_scorers() -> Mapping[str, type]:  # type: ignore[empty-body]
    """Return scikit-learn classifiers and Pipeline steps, by the names that configs may use."""
