"""The inline markup of reStructuredText."""

import re

_MARKUP = re.compile(
    r"""``(?P<literal>.{1,500}?)``(?!`)
      | (?::(?P<role>[\w:+-]{1,40}):)? `(?P<text>[^`]{1,500})` _{0,2}
      | \\[ ]""",
    re.DOTALL | re.VERBOSE,
)
_TITLED = re.compile(r"(.*\S)\s+<[^<>]+>", re.DOTALL)


def plain(text: str) -> str:
    """Reduce roles and links to the words that a reader sees."""
    return _MARKUP.sub(_shown, text)


def _shown(markup: re.Match[str]) -> str:
    if markup["literal"]:
        return f"`{markup['literal']}`"
    text = markup["text"] or ""
    if titled := _TITLED.fullmatch(text):
        return titled[1]
    if markup["role"] in ("pep", "rfc"):
        return f"{markup['role'].upper()} {text}"
    return text.rpartition(".")[2].lstrip("~") if text.startswith("~") else text.removeprefix("!")
