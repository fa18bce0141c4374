"""Markdown for a terminal, in which nothing that a document says is hidden or acted on."""

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner

from rag_memory.cli import printable

# Rich would drop HTML and hide a link's address, and an entity could spell a control character.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .disable(["link", "image", "autolink", "reference", "entity"])
)


def rendered(text: str) -> Markdown:
    markdown = Markdown("", code_theme="ansi_dark")
    markdown.parsed = _PARSER.parse(printable(text))
    for block in markdown.parsed:
        _keep_code_marks(block.children or [])
    return markdown


def _keep_code_marks(tokens: list[Token]) -> None:
    """`__init__` and `2*3*4` are far more often code than emphasis."""
    literal: list[bool] = []
    before = ""
    for token in tokens:
        if token.nesting == 1:
            literal.append(token.markup.startswith("_") or (before.isascii() and before.isalnum()))
        if token.nesting and (literal[-1] if token.nesting == 1 else literal.pop()):
            token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup
        before = token.content[-1:] or before


class Unfinished:
    """The end of an answer that is still arriving. Lines that scroll off the screen could not be redrawn."""

    def __init__(self) -> None:
        self.text = ""
        self._spinner = Spinner("dots", style="dim")

    def add(self, piece: str) -> None:
        self.text += piece

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(rendered(self.text), options.update(height=None), pad=False)
        yield SegmentLines(lines[-max(1, console.height - 3) :], new_lines=True)
        yield self._spinner
