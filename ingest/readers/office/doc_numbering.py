"""Chinese and circled numerals in DOC, which anydoc gives as digits.

A list in such a style is made to start at a high number that tells the style, and its labels are then put right.
"""

import re
from struct import pack_into, unpack_from

from ingest.readers.numerals import numeral
from ingest.readers.office.compound import u16, u32

_LISTS = 0x2E2
"""Where the file's head gives the place of the lists' definitions (PlfLst in [MS-DOC])."""
_STYLES = {**dict.fromkeys([10, 11, 33, 35, 37, 39], "一"), 34: "壹", 38: "壹", 18: "①", 28: "①", 30: "甲", 31: "子"}
_MARKED = re.compile(r"(?<!\d)7(?P<style>\d\d)(?P<number>\d{4})(?!\d)(?=(?P<more>\.\d)?)")


def mark_numerals(word: bytearray, table: bytearray) -> bool:
    """Whether any list was marked."""
    if not u32(word, _LISTS + 4):
        return False
    count, marked = u16(table, u32(word, _LISTS)), False
    at = u32(word, _LISTS) + 2 + 28 * count
    # A simple list has one level, and any other nine. The levels (LVL) follow the lists.
    for _ in range(sum(1 if u16(table, at - 28 * i - 2) & 1 else 9 for i in range(count))):
        start, style, character_bytes, paragraph_bytes = unpack_from("<IB19xBB", table, at)
        if style in _STYLES:
            pack_into("<I", table, at, int(f"7{style}{start % 10_000:04}"))
            marked = True
        at += 28 + character_bytes + paragraph_bytes
        at += 2 + 2 * u16(table, at)
    return marked


def relabelled(label: str) -> str:
    def shown(found: re.Match[str]) -> str:
        style = _STYLES.get(int(found["style"]))
        # Clause 2 of 第一条 is 1.2.
        return numeral(int(found["number"]), "" if found["more"] else style) if style else found[0]

    return _MARKED.sub(shown, label)
