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
    is_own = [
        frame.f_globals.get("__name__", "").partition(".")[0] in _OWN_PACKAGES
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    ]
    outermost = max(level for level, own in enumerate(is_own, start=1) if own)
    warnings.warn(message, category, stacklevel=outermost + 1)
