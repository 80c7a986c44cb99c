"""Filling in the template of a report's page."""

from importlib.resources import files

import jinja2


def filled_page(package: str | None, **values: object) -> str:
    """The package's `page.html.jinja`. Every value is escaped, so users' and models' text stays text."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(files(str(package)).joinpath("page.html.jinja").read_text("utf-8")).render(values)
