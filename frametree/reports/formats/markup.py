"""HTML from the templates, with every value escaped."""

from functools import cache
from typing import TYPE_CHECKING

from frametree.reports.formats.fields import ReportTable

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("frametree.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def as_html(*tables: ReportTable) -> str:
    """A fragment for a notebook, which takes its colours from the page around it."""
    return render("notebook.html", tables=tables, outline=None)
