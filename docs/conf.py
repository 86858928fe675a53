"""Sphinx's settings for the manual. `tox -e docs` builds it."""

import re
from importlib import metadata

project = "weaksup"
release = metadata.version("weaksup")
html_title = "weaksup"
html_theme = "furo"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
exclude_patterns = ["_build", "examples"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3

# Docstrings put code in single backticks, as Markdown does.
default_role = "py:obj"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseException, tuple"}
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
# Otherwise parameters that share a description each repeat it.
napoleon_use_param = False
# Otherwise a fitted attribute loses its trailing underscore.
strip_signature_backslash = True
toc_object_entries_show_parents = "hide"


def add_sidebar(app, name, source):
    """List the pages that a page's tables link to, so that the Markdown needs no directives."""
    if name not in ("index", "api"):
        return
    for section in source[0].split("\n## "):
        pages = re.findall(r"^\|.*\]\(([\w/]+)\.(?:md|rst)\)", section, re.MULTILINE)
        if pages:
            caption = f":caption: {section.splitlines()[0]}" if name == "index" else ""
            source[0] += "\n".join(["\n```{toctree}", ":hidden:", caption, "", *pages, "```\n"])


def skip_scikit_learn(app, what, name, member, skip, options):
    """Leave inherited methods to scikit-learn's own manual, to which their docstrings link."""
    return str(getattr(member, "__module__", "")).startswith("sklearn") or None


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-skip-member", skip_scikit_learn)
