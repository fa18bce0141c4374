"""RTF. What anydoc would drop or misread is first rewritten."""

import re
from collections.abc import Iterator

from ingest.readers.blocks import Block
from ingest.readers.office.tree import Tree
from ingest.readers.symbols import box, drawn
from ingest.readers.text import text_of

_TOKEN = re.compile(
    r"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|\\'(?P<byte>[0-9a-fA-F]{2})|\\.|[{}]|[^\\{}]+", re.S
)
_FONT = re.compile(r"\\f(\d{1,6})\\[^;]{0,200}?[ }](Wingdings(?: 2)?|Webdings|Marlett|Symbol)[;{]")
_HEADING_STYLE = re.compile(r"(\\s\d{1,4})(?=[\\ ][^{};]{0,600}?[ ](?:heading|Heading) ([1-9]);)")
_SYMBOL_FIELD = re.compile(r'\s{0,9}SYMBOL (\d{1,5}) \\\\f "([\w ]{1,30})"')
_CHECK_BOX = re.compile(r"\\fftype1(?!\d)")
_STATE = re.compile(r"\\ffres([01])(?!\d)|\\ffdefres(1)")
_FIELD_CHARACTERS = 3000
_RENAMED = {"super": r"\i ", "nosupersub": r"\i0 ", "sub": r"\i0 "}
_ITALICS = ("i", "ai")
_NO_EFFECT = r"\noproof "
_INVISIBLE = ("deleted", "v")
_LIST_WORDS = ("ls", "ilvl", "listtext", "pntext")


def read(data: bytes) -> Iterator[Block]:
    return tree(data).read()


def tree(data: bytes) -> Tree:
    text = _HEADING_STYLE.sub(lambda style: rf"{style[1]}\outlinelevel{int(style[2]) - 1}", data.decode("latin-1"))
    return Tree("".join(_rewritten(text)).encode("latin-1"), "rtf")


def wrapped_html(data: bytes) -> str:
    """The page that Outlook has wrapped in RTF ([MS-OXRTFEX]). What only RTF readers need stands in \\htmlrtf."""
    page, encoding, previous = bytearray(), "cp1252", ""
    skipping, muted = [False], [False]
    for token in _tokens(data.decode("latin-1")):
        word, source = token["word"], token[0]
        if source == "{":
            skipping.append(skipping[-1])
            muted.append(muted[-1])
        elif source == "}":
            del skipping[max(1, len(skipping) - 1) :], muted[max(1, len(muted) - 1) :]
        elif word == "ansicpg":
            encoding = f"cp{token['number']}"
        elif word == "htmlrtf":
            muted[-1] = token["number"] != "0"
        elif word == "htmltag":
            muted[-1] = False
        elif previous == "\\*" or word in ("fonttbl", "colortbl", "stylesheet", "pntext"):
            skipping[-1] = True
        elif not (skipping[-1] or muted[-1]):
            if word == "u":
                page += f"&#{int(token['number'] or 32) % 0x10000};".encode()
            elif word or source == "\\*":
                page += b"\n" * (word in ("par", "tab", "line"))
            else:
                text = chr(int(token["byte"], 16)) if token["byte"] else source.strip("\r\n").removeprefix("\\")
                page += text[previous.startswith("\\u") and previous[2:3] in "-0123456789" :].encode("latin-1")
        previous = source
    return text_of(bytes(page), encoding)


def _tokens(text: str) -> Iterator[re.Match[str]]:
    """Control words, braces and runs of text. Binary data is passed over."""
    position = 0
    while token := _TOKEN.match(text, position):
        yield token
        position = token.end()
        if token["word"] == "bin":
            position += max(0, int(token["number"] or 0))


def _rewritten(text: str) -> Iterator[str]:
    symbol_fonts = dict(_FONT.findall(text))
    # Writers add each list label as it is displayed, for readers that cannot count.
    dropped = _ITALICS + (_LIST_WORDS if r"\listtext" in text or r"\pntext" in text else ())
    fonts, previous = [""], None
    for token in _tokens(text):
        word, source = token["word"], token[0]
        if source == "{":
            fonts.append(fonts[-1])
        elif source == "}":
            del fonts[max(1, len(fonts) - 1) :]
        elif word in ("f", "plain"):
            fonts[-1] = symbol_fonts.get(token["number"], "")
        elif word == "bin":
            source += text[token.end() : token.end() + max(0, int(token["number"] or 0))]
        elif word == "field":
            source = _escaped(_field_symbol(text[token.end() : token.end() + _FIELD_CHARACTERS])) + source
        elif word in _INVISIBLE:
            source = rf"\strike{token['number'] or ''} "
        elif word in _RENAMED or word in dropped:
            source = _RENAMED.get(word, _NO_EFFECT)
        # After \u comes a stand-in for readers that know no Unicode, and a font's own name ends in a semicolon.
        elif fonts[-1] and previous != "u" and not source.endswith(";"):
            source = _in_symbol_font(token, fonts[-1])
        previous = word
        yield source


def _in_symbol_font(token: re.Match[str], font: str) -> str:
    if token["word"] == "u":
        return rf"\u{ord(drawn(chr(int(token['number'] or 32) % 0x10000), font) or ' ')} "
    text = chr(int(token["byte"], 16)) if token["byte"] else token[0]
    return token[0] if text.startswith("\\") or drawn(text, font) == text else _escaped(drawn(text.strip("\r\n"), font))


def _field_symbol(source: str) -> str:
    """The sign that a field draws, if it is a check box or a symbol."""
    source = source.partition(r"\fldrslt")[0].partition(r"\field")[0]
    if _CHECK_BOX.search(source):
        states = sorted(_STATE.findall(source), reverse=True)
        return box(bool(states) and "1" in states[0])
    return drawn(chr(int(found[1])), found[2]) if (found := _SYMBOL_FIELD.search(source)) else ""


def _escaped(text: str) -> str:
    return "{\\uc0 " + "".join(rf"\u{ord(character)} " for character in text) + "}" if text else ""
