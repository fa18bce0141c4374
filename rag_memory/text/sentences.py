"""Where sentences end, in English and Chinese."""

import re
from itertools import pairwise

LIST_MARK = r"(?:[-*+][ \t]|[•◦▪●·]|\(?\d{1,3}[.)][ \t]|[(（]?[\d一二三四五六七八九十]{1,3}[、）])"

_CLOSERS = r"""["'”’」』）》】)\]*_]"""
_NOTES = r"(?:\[\d{1,3}\])*"
# The lookahead lets the regex engine pass over ordinary characters quickly.
_END = re.compile(
    rf"""(?=[。！？｡.!?…\n|])(?:
        [。！？｡]+ [”’」』）》】)\]]* {_NOTES} \s*
      | (?<![.!?…]) (?P<stop>[.!?…]++) {_CLOSERS}* {_NOTES} (?:\s+|(?<![.…])(?=[\u4e00-\u9fff]))
      | \n (?:[ \t\r]*\n)+
      | \n (?=[ \t]*(?:{LIST_MARK}|\||```|~~~|\#{{1,6}}[ ]))
      | \|[ \t\r]*\n\s*
    )""",
    re.VERBOSE,
)
_NO_END_BEFORE_STOP = re.compile(
    r"""(?: (?<![\w'’°/-]) (?: Mrs?|Ms|Dr|Prof|St|Mt|Gen|Col|Lt|Sgt|Capt|Rev|Sen|Gov|Hon|vs?|cf|viz|e\.g|i\.e|[A-Z] )
          | (?:^|\n) [ \t]* \d{1,3}(?:\.\d{1,3})*
        )\Z""",
    re.VERBOSE,
)
_LEADS_TO_NUMBER = re.compile(
    r"\b(?:nos?|figs?|eqs?|vol|pp?|ch|sec|art|ca?|al|approx|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\Z", re.I
)
_LOOK_BACK = 16


def split_sentences(text: str) -> list[str]:
    """Split text into pieces that join back to it exactly, each with the white space that follows it.

    A paragraph, a list item and a table row each end a piece. The end of a hard-wrapped line does not.
    """
    cuts = [0]
    for end in _END.finditer(text):
        if _ends_sentence(text, end) and text[cuts[-1] : end.end()].strip():
            cuts.append(end.end())
    if len(cuts) > 1 and not text[cuts[-1] :].strip():
        cuts.pop()
    return [text[start:stop] for start, stop in pairwise([*cuts, len(text)]) if start < stop]


def _ends_sentence(text: str, end: re.Match[str]) -> bool:
    start, stop = end.span()
    if end[0].count("\n") > 1:
        return True
    if text[text.rfind("\n", max(0, start - 2000), start) + 1] == "|" and "\n" not in end[0]:
        return False
    if not end["stop"]:
        return True
    following = text[stop : stop + 1]
    if following.islower():
        return False
    if end["stop"] != ".":
        return True
    before = max(0, start - _LOOK_BACK)
    if (following.isdigit() or following == "(") and _LEADS_TO_NUMBER.search(text, before, start):
        return False
    return not _NO_END_BEFORE_STOP.search(text, before, start)
