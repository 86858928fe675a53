"""The warnings that weaksup gives."""

import inspect
import traceback
import warnings

_OWN_PACKAGES = ("weaksup", "weaksup_reductions")


class IdentificationWarning(UserWarning):
    """The data cannot answer the question that was asked of them."""


class EqualSamplesWarning(IdentificationWarning):
    """The scores do not tell the samples apart, which for some questions is the answer."""


class ColumnWarning(UserWarning):
    """A column that tells the samples apart seems only to record where the rows came from."""


class PluginWarning(UserWarning):
    """A plugin, or one of its names, could not be loaded. The others still work."""


class VersionWarning(UserWarning):
    """A pickle was made by another version of weaksup, so it may fail or give wrong results."""


def warn(message: str, category: type[Warning] = IdentificationWarning) -> None:
    """Give a warning that points to the line which called into weaksup."""
    # Frames of other libraries lie between weaksup's own, as that of a cached property does.
    packages = [
        frame.f_globals.get("__name__", "").partition(".")[0]
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    ]
    caller = 1 + max(k for k, package in enumerate(packages) if package in _OWN_PACKAGES)
    if packages[caller : caller + 1] == ["functools"]:  # the user read a cached property
        caller += 1
    warnings.warn(message, category, stacklevel=caller + 1)
