"""What a message's wording alone shows: that it is small talk, or that it leans on earlier turns."""

import re

from rag_memory.index.terms import terms
from rag_memory.language import UNSPACED

_GREETING = r"hi|hello|hey|good (?:morning|afternoon|evening)|how are you|你好|您好|嗨|哈喽|早上好|下午好|晚上好|在吗"
_COURTESY = (
    r"thanks?|thank you|thx|many thanks|cheers|ok|okay|great|cool|nice|perfect|got it|i see|bye|goodbye|see you"
    r"|that helps|that helped|谢谢|多谢|感谢|好的|好|明白|知道了|收到|再见|拜拜|嗯|哦|太好了"
)
_FILLER = r"there|again|today|a lot|so much|very much|for (?:the|your) help|你|您|了|啦|啊|呀|非常|的帮助"
_SMALL_TALK = re.compile(
    rf"\W*(?:非常)?(?:{_GREETING}|{_COURTESY})(?:\W*(?:{_GREETING}|{_COURTESY}|{_FILLER}))*\W*", re.IGNORECASE
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|they|them|their|theirs|he|him|his|she|her|hers|this|these|those|ones?|former|latter|same|else"
    r"|others?|another|instead|too)\b|\b(?:that|there|then|so)\W*$|\b(?:is|was|does|did|do|of|for|about|in) that\b"
    r"|^\W*(?:and|but|also|so|or|then|that|what about|how about|what if|i mean|i meant|no)\b"
    r"|它|他|她|这|那|该|其|此|上述|刚才|前者|后者|还有|呢\W*$",
    re.IGNORECASE,
)
_ABOUT_THE_TALK = re.compile(
    r"\b(?:did|have|had) (?:i|we|you)(?: just)? (?:say|said|ask|tell|told|mention|discuss|talk)|\bdo you (?:remember|recall)"
    r"|\bremind me\b|\bmy (?:first|last|previous) question|\b(?:i|you) (?:told|said|mentioned|asked)\b"
    r"|记得|(?:我|我们|你)(?:刚才|刚刚|之前|昨天|上次|前面)|我(?:说|提|问)过",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|mine|we|our)\b|我", re.IGNORECASE)
_ASKS = re.compile(
    r"[?？]|^\W*(?:what|which|who|whose|when|where|why|how|is|are|was|were|do|does|did|can|could|should|will|would"
    r"|tell|explain|show|list|give|remind)\b|什么|多少|怎么|怎样|如何|哪|谁|几|吗|呢|是否|为何",
    re.IGNORECASE,
)
_UNSPACED = re.compile(f"[{UNSPACED}]")


def is_small_talk(message: str) -> bool:
    return len(message) <= 60 and bool(_SMALL_TALK.fullmatch(message))


def is_greeting(message: str) -> bool:
    return bool(re.match(rf"\W*(?:{_GREETING})", message, re.IGNORECASE))


def is_question(message: str) -> bool:
    return bool(_ASKS.search(message))


def is_personal(message: str) -> bool:
    return bool(_FIRST_PERSON.search(message))


def is_about_the_conversation(message: str) -> bool:
    return bool(_ABOUT_THE_TALK.search(message))


def points_back(message: str) -> bool:
    return bool(_POINTS_BACK.search(message))


def content_words(message: str) -> float:
    """Roughly how many words carry meaning. A Chinese word gives about four terms."""
    return sum(0.25 if _UNSPACED.match(term) else 1 for term in set(terms(message)))
