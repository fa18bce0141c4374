"""Mends characters that look right on a page and match no search."""

import re
import unicodedata

from ingest.readers.pdf.page import CJK, IS_CJK

# Fonts map some glyphs to ligatures and to radicals. Unicode's normal forms leave the simplified radicals as they are.
_LOOK_ALIKES = re.compile("[\ufb00-\ufb06\u2e80-\u2fd5\uf900-\ufaff]")
_RADICALS = """
    ⺁厂 ⺇几 ⺌小 ⺎兀 ⺐尢 ⺒巳 ⺓幺 ⺛旡 ⺝月 ⺞歺 ⺠民 ⺩王 ⺫目 ⺬示
    ⺮竹 ⺶羊 ⺻聿 ⺼肉 ⺽臼 ⻁虎 ⻃西 ⻄西 ⻅见 ⻆角 ⻉贝 ⻊足 ⻋车 ⻑長 ⻓长 ⻔门 ⻗雨 ⻘青 ⻙韦
    ⻚页 ⻛风 ⻜飞 ⻝食 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄 ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜
    ⻰龙 ⻱龜 ⻲亀 ⼾户
"""
_CODES = str.maketrans(
    {pair[0]: pair[1] for pair in _RADICALS.split()}
    | dict.fromkeys("\x02\ufffe\xad", "-")
    # Word draws its bullets and check boxes from symbol fonts, under private codes.
    | dict.fromkeys("\uf0a7\uf0b7\uf0d8", "•")
    | {"\uf0a8": "☐", "\uf06f": "☐", "\uf0fe": "☑", "\uf0fd": "☒", "\uf0fc": "✓", "\uf0fb": "✗"}
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# A space stays after a clause's number, and before a label.
_STRAY_SPACE = re.compile(rf"(第\w{{1,6}}[章节条] )|(?<=[{CJK}]) (?=[{CJK}])(?![{CJK}]{{2,5}}：)")
_MIN_SPACED_CHARACTERS = 5


def mend_characters(text: str) -> str:
    if text.isascii():
        return text.replace("\x02", "-")
    if _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = _LOOK_ALIKES.sub(lambda glyph: unicodedata.normalize("NFKC", glyph[0]), text.translate(_CODES))
    if " " not in text or not IS_CJK.search(text):
        return text
    words = text.split()
    if len(words) >= _MIN_SPACED_CHARACTERS and all(len(word) == 1 for word in words):
        return "".join(words)
    return _STRAY_SPACE.sub(lambda space: space[1] or "", text)
