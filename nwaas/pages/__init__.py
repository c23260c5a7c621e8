"""Self-contained HTML pages. Every value is escaped, and a page loads and runs nothing."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAGES = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters["png"] = lambda data: "data:image/png;base64," + base64.b64encode(data).decode()
_PAGES.finalize = lambda value: _visible(value) if type(value) is str else value


def _visible(text: str) -> str:
    """A name could otherwise reverse the words around it."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def render(page: str, **values: object) -> bytes:
    return _PAGES.get_template(f"{page}.html").render(values).encode()
