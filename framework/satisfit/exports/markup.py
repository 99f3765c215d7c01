"""Pieces of a self-contained HTML page with no script. Arguments are escaped, unless named `html`."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files


def document(title: str, html: Iterable[str]) -> str:
    body = "\n".join(html)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>{files(__package__).joinpath("page.css").read_text(encoding="utf-8")}</style>
{body}
</html>
"""


def tag(name: str, text: str, kind: str = "") -> str:
    return f"""<{name}{kind and f' class="{escape(kind)}"'}>{escape(text)}</{name}>"""


def note(text: str) -> str:
    return tag("p", text, "note")


def facts(pairs: Sequence[tuple[str, str]], kind: str = "facts") -> str:
    return f'<dl class="{kind}">' + "".join(tag("dt", key) + tag("dd", text) for key, text in pairs) + "</dl>"


def folded(summary: str, html: str) -> str:
    return f"<details>{tag('summary', summary)}{html}</details>"


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str) -> str:
    lines = [[tag("th", cell) for cell in header], *([tag("td", cell) for cell in row] for row in rows)]
    body = "".join(f"<tr>{''.join(line)}</tr>\n" for line in lines)
    return f'<div class="wide"><table class="{kind}">{body}</table></div>'


def bar(share: float, kind: str) -> str:
    return f'<div class="bar {kind}" style="width:{share:.1%}"></div>'
