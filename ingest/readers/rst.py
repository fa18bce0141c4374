"""reStructuredText as Sphinx projects write it. docutils rejects their roles and directives."""

import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

from ingest.readers.blocks import ENTRY_LEVEL, Block, Code, Heading, Prose
from ingest.readers.rst_inline import plain
from ingest.readers.rst_tables import drawn_table, list_table
from ingest.readers.text import read_text

_INDENTED = r"(?:\n*+[ ].*\n)*+"
_RULE = r"""[-=~^"'`#*+_:.]"""
_BLOCK = re.compile(
    rf"""^(?:
        \.\.[ ]+(?:\|[^|\n]+\|[ ])?(?P<directive>[\w:-]+?)::(?P<argument>[ ].*|)\n(?P<content>{_INDENTED})
      | (?P<comment>\.\.(?:[ ](?!\[).*)?\n{_INDENTED})
      | (?P<table>\+(?:-++\+)++\n(?:[+|].*\n)++ | =++(?:[ ]++=++)++\n(?:\n?.+\n){{1,2000}}?=++(?:[ ]++=++)++\n(?=\n))
      | (?P<overline>{_RULE}{{3,}}\n)?(?P<title>.+)\n(?P<mark>{_RULE})(?P=mark){{2,}}\n
      | {_RULE}{{4,}}\n
      | (?P<doctest>>>>(?:.+\n)++)
      | (?P<quoted>[ ].*\n{_INDENTED})
      | (?P<paragraph>.+\n(?:(?![ ]*\.\.[ ]).+\n)*+)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_OPTION = re.compile(r":[\w -]+:(?: |$)")
_DESCRIPTION = re.compile(r"(?:param|arg|type|key|raise|return|rtype|var|synopsis|caption|alt)")
_NAME = re.compile(r"(?<![\w.])[\w.]++(?=\(|$)|^-.*")
_LITERAL_MARK = re.compile(r"(?:^|\s)::$|(?<=:):$")
_ESCAPE = re.compile(r"\\(?=[\n*])")
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "productionlist", "math"}
_INVISIBLE = {"index", "highlight", "toctree", "contents", "tabularcolumns", "testsetup", "testcleanup", "raw"}
_OBJECT = re.compile(
    r"(?:\w+:)?(?:\w*(?:function|method)|class|exception|attribute|property|data|decorator|"
    r"macro|type|member|var|struct|envvar|(?:cmd)?option|opcode|confval|pdbcommand)"
)
_PYTHON_OBJECTS = {"function", "coroutinefunction", "class", "exception", "data", "decorator"}
_ADMONITIONS = {"note", "warning", "caution", "danger", "important", "tip", "seealso"}
_LABELS = {
    "versionadded": "New in version",
    "versionchanged": "Changed in version",
    "seealso": "See also:",
    "moduleauthor": "Module author:",
    "sectionauthor": "Section author:",
}


def read(path: Path) -> Iterator[Block]:
    text = "".join(f"{line.rstrip()}\n" for line in read_text(path).expandtabs().split("\n"))
    return _Parser().blocks(text, line=1, depth=0)


class _Parser:
    def __init__(self) -> None:
        self._title_styles: list[tuple[str, bool]] = []
        self._module = ""

    def blocks(self, text: str, line: int, depth: int) -> Iterator[Block]:
        start, literal = 0, False
        for match in _BLOCK.finditer(text + "\n"):
            line, start = line + text.count("\n", start, match.start()), match.start()
            if match["directive"]:
                yield from self._directive(match["directive"], match["argument"].strip(), match["content"], line, depth)
            elif match["table"]:
                yield drawn_table(match["table"], line)
            elif match["title"]:
                if (style := (match["mark"], bool(match["overline"]))) not in self._title_styles:
                    self._title_styles.append(style)
                yield Heading(plain(match["title"]), self._title_styles.index(style) + 1, line)
            elif match["doctest"] or (match["quoted"] and literal):
                yield Code(dedent(match[0]), "", line)
            elif match["quoted"]:
                yield from self.blocks(dedent(match[0]), line, depth + 1)
            elif match["paragraph"]:
                yield Prose(plain(_LITERAL_MARK.sub("", match[0])), line)
            literal = bool(match["paragraph"]) and match[0].endswith("::\n")

    def _directive(self, name: str, argument: str, content: str, line: int, depth: int) -> Iterator[Block]:
        # Up to the first blank line come the rest of the argument, then the options.
        head, gap, body = f"\n{content}".partition("\n\n")
        body_line, body = line + (head + gap).count("\n"), dedent(body)
        more = [text.strip() for text in head.split("\n") if text]
        options = [text for text in more if _OPTION.match(text)]
        argument = "\n".join([argument, *(text for text in more if text not in options)]).strip()
        if name in _INVISIBLE:
            return
        if name in ("module", "currentmodule"):
            self._module, argument = "" if argument == "None" else argument, ""
        if name in _CODE:
            language, _, code = argument.partition("\n")
            yield Code(code, "", line + 1)
            yield Code(body, language, body_line)
            return

        is_object = _OBJECT.fullmatch(name)
        if is_object:
            yield Heading(self._object_name(name, argument, depth), ENTRY_LEVEL + depth, line)
            yield Prose(_ESCAPE.sub("", argument), line)
        elif argument or name in _ADMONITIONS:
            yield Prose(f"{_LABELS.get(name, name.capitalize() + ':')} {plain(argument)}", line)
        yield from (Prose(plain(option[1:]), line) for option in options if _DESCRIPTION.match(option, 1))
        if name == "list-table" and (table := list_table(body, body_line)):
            yield table
        else:
            yield from self.blocks(body, body_line, depth + 1)
        if is_object:
            yield Heading("", ENTRY_LEVEL + depth)

    def _object_name(self, directive: str, signatures: str, depth: int) -> str:
        signature = signatures.partition("\n")[0]
        name = found[0] if (found := _NAME.search(signature[:200])) else signature
        in_module = self._module and not depth and directive.removeprefix("py:") in _PYTHON_OBJECTS
        return f"{self._module}.{name}" if in_module and not name.startswith(f"{self._module}.") else name
