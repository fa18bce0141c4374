"""The English forms that memory reads, and its replies. `memory/wording.py` says what each name means."""

import re
from functools import partial

from rag_memory.text.english.questions import MONTHS

_pattern = partial(re.compile, flags=re.IGNORECASE)

_POLITELY = (
    r"(?:(?:please|and|also|but|ok|okay|oh|so|actually|just|only|(?:can|could|would|will) you|you (?:should|must)"
    r"|i(?: want| need| would like|['’]d like) you to|(?:remember|make sure|be sure) (?:to|you)|remember|note|btw)"
    r"[,: ]{1,2}){0,4}"
)
_ACT = (
    r"(?:answer|reply|respond|write|speak|talk|use|include|add|give|provide|show|cite|quote|mention|format|keep"
    r"|explain|list|call|address|refer|start|begin|end|finish|be|put|tell|translate|summari[sz]e|convert|ask|suggest"
    r"|recommend|highlight|assume|avoid|state|spell|present|offer|specify|express|say|skip|stick|apologi[sz]e)\b"
)
_LASTING = (
    r"(?:from (?:now|here|today) on|(?:going|moving) forward|in (?:the )?future|henceforth|at all times"
    r"|(?:every time|each time|when(?:ever)?|if) (?:i ask|you (?:answer|reply|give|show|write|quote|mention))"
    r"|(?:all|every|each)(?: of)?(?: your)?(?: future)? (?:answers?|repl(?:y|ies)|responses?))\b"
)
_REPLIES = r"(?:answers|replies|responses|explanations)\b"
_NOT = r"(?:never|don['’]?t|do not)"
_LANGUAGES = "english chinese french german spanish italian portuguese dutch russian japanese korean arabic hindi"
_OTHER_LANGUAGES = (
    "mandarin|cantonese|polish|turkish|swedish|danish|norwegian|finnish|estonian|czech|greek|hebrew|ukrainian"
    "|romanian|hungarian|vietnamese|thai|indonesian"
)

REQUEST = _pattern(
    rf"^{_POLITELY}(?:always|never|{_NOT} ever) {_ACT}"
    rf"|^{_POLITELY}(?:always|never) (?!mind).{{1,200}}{_LASTING}"
    rf"|^{_POLITELY}(?:in |for )?{_LASTING}(?:.{{0,100}},|:)? {_POLITELY}(?:always |{_NOT} )?{_ACT}"
    rf"|^{_POLITELY}(?:{_NOT} )?{_ACT}(?!.{{0,200}}\b(?:what|how|why|whether|will|that)\b)"
    rf".{{0,200}}\b(?:{_LASTING}|always\W{{0,3}}$)"
    rf"|^{_POLITELY}(?:{_LASTING},? )?i(?:['’]d| would| always)? (?:prefer|like|want) "
    rf"(?:[\w-]{{1,20}} ){{0,3}}{_REPLIES}(?! (?:to (?!be)|for|on|about|of))"
    rf"|^{_POLITELY}(?:keep|make) (?:your |the )?{_REPLIES}"
    rf"|^{_POLITELY}(?:you can )?(?:call me|address me as) (?!an? |back|at |on |when|if|later|tomorrow)"
    r"[\w.-]{1,30}(?: [\w.-]{1,30}){0,2}(?:, please)?\W{0,3}$"
)
REQUEST_WHEN_ALONE = _pattern(
    rf"^{_POLITELY}(?:(?:answer|reply|respond|speak|talk)(?: to| with)?(?: me)?(?: only)?(?: in)?|switch(?: back)? to) "
    rf"(?:\w{{1,12}} )?(?:{_LANGUAGES.replace(' ', '|')}|{_OTHER_LANGUAGES})\b"
    rf"(?:,? (?:please|instead|again|now)){{0,2}}\W{{0,3}}$"
)
STOP = _pattern(
    rf"^{_POLITELY}(?:{_LASTING},? )?{_POLITELY}(?:(?:you can )?(?:stop|quit) \w{{1,20}}|no more\b|no need to\b"
    rf"|(?:you|i) (?:no longer|{_NOT}) (?:need|have to|want)\b|{_NOT} {_ACT})"
)
CANCEL = _pattern(
    rf"^{_POLITELY}(?:never ?mind\b|you (?:can|may) .{{1,80}}\b(?:again|now)\b"
    r"|(?:forget|ignore|cancel|drop|withdraw|disregard|clear|remove|scrap)\b.{0,80}"
    r"\b(?:requests?|instructions?|rules?|preferences?|what i (?:said|asked))\b)"
)
LAST_REQUEST = _pattern(r"\b(?:(?:that|last|standing) request|instruction|preference)\b")
EVERY_REQUEST = _pattern(r"\b(?:(?:standing|all my) requests|instructions|preferences)\b")
NEGATION = _pattern(rf"\b(?:{_NOT}|no|avoid|without|stop|quit|skip)\b")
CONJUNCTION = _pattern(r"\w,? and \w")
CONDITION = _pattern(r"\b(?:when(?:ever)?|if|every time|each time) (?:i|you|we)\b(?! (?:answer|reply)\b)")
REQUEST_FILLER = _pattern(
    rf"\b(?:{_LASTING}|{_NOT}|{_REPLIES}|(?:answer|reply|respond|us|includ|giv|writ|speak|keep|show|add|call|be)(?:e|ing)?"
    r"|always|ever|only|just|all|now|again|instead|actually|ok|okay|any ?(?:more|longer)|no|more|longer|need|want|like"
    r"|prefer|d|stop|quit|make|sure|remember|switch|back|may|must|mind|forget|ignore|cancel|drop|withdraw|disregard"
    r"|clear|remove|scrap|standing|earlier|previous|last|said|asked|(?:request|instruction|rule|preference)s?)\b"
)
STYLES = {
    **{("language", name): _pattern(rf"\b{name}\b") for name in _LANGUAGES.split()},
    ("language", "other"): _pattern(rf"\b(?:{_OTHER_LANGUAGES}|traditional|simplified)\b"),
    ("layout", "bullets"): _pattern(r"\bbullet(?:s|ed)?(?:[ -](?:points?|lists?))?\b"),
    ("layout", "numbers"): _pattern(r"\bnumbered (?:lists?|steps)\b"),
    ("layout", "table"): _pattern(r"\btables?\b"),
    ("layout", "prose"): _pattern(r"\b(?:(?:plain|full) )?(?:prose|paragraphs)\b|\b(?:full|complete) sentences\b"),
    ("length", "short"): _pattern(
        r"\b(?:short(?:er)?|brief(?:ly)?|concise(?:ly)?|(?:under )?(?:\d{1,4}|one|two|three) (?:words|sentences?))\b"
    ),
    ("length", "long"): _pattern(r"\b(?:long|detail(?:ed)?|thorough(?:ly)?)\b"),
    ("tone", "formal"): _pattern(r"\bformal(?:ly| tone)?\b"),
    ("tone", "casual"): _pattern(r"\b(?:informal|casual)(?:ly| tone)?\b"),
    ("units", "metric"): _pattern(r"\b(?:metric(?: units)?|celsius)\b"),
    ("units", "imperial"): _pattern(r"\b(?:imperial(?: units)?|fahrenheit)\b"),
    ("emoji", "any"): _pattern(r"\bemojis?\b"),
    ("name", "any"): _pattern(r"\b(?:call(?:ing)? me|address(?:ing)? me as)(?: (?!from\b)[\w.-]{1,30}){1,3}"),
}
OTHERS_WORDS = _pattern(
    r"\b(?:the following|(?:this|that|these|attached) (?:e-?mail|text|message|note|page|letter|passage|memo"
    r"|document|prompt|sentence|line)s?|here(?: is|['’]s)|(?<!i )(?:says?|said)"
    r"|wrote|writes|reads|pasted?|translate|proofread)\b"
)
TEXT_ABOVE = _pattern(
    r"\bthe above\b|\b(?:summari[sz]e|translate|explain|rewrite|proofread|shorten|check|does|is) (?:this|that)\b"
)

FORGET = _pattern(
    rf"^{_POLITELY}(?:forget(?: about)?(?= (?:my|me|what|where|who|that|this|everything|all|i)\b)"
    r"|(?:delete|erase|remove|wipe|forget)(?= .{0,80}\b(?:(?:your|from) memory|i (?:said|told|mentioned)|you know)\b))"
)
MAY_FORGET = _pattern(rf"^{_POLITELY}(?:forget|(?:delete|erase|remove)(?= my\b))")
ABOUT_THE_CONVERSATION = _pattern(
    r"\b(?:did|have|had|were|was) (?:i|we|you)(?: just| ever)? "
    r"(?:say|said|ask|tell|told|mention|discuss|talk|chat|cover|recommend|suggest|advise|work(?:ing)? on)"
    r"|\bdo you (?:remember|recall|know about me)|\bmy (?:last|previous) question"
    r"|\b(?:i|we|you) (?:told|said|mentioned|asked|discussed|talked|recommended|suggested)\b"
    r"|\b(?:our|last|previous) (?:conversation|chat)\b|\bwhere did we (?:leave off|stop)\b"
)
ABOUT_AN_ANSWER = _pattern(
    r"\b(?:did|have|had) you\b|\byou (?:told|said|mentioned|gave|wrote|\w{3,12}ed)\b"
    r"|\byour (?:\w{1,12} )?(?:answer|advice|recommendation|suggestion)"
)
TALK_WORDS = _pattern(
    r"\b(?:remember|recall|remind|just|say|said|ask(?:ed|ing)?|told|mention(?:ed)?|discuss(?:ed|ing)?|talk(?:ed|ing)?"
    r"|chat(?:ted)?|conversation|cover(?:ed)?|questions?|last|previous|earlier|know"
    r"|everything|(?:from )?(?:your )?memory)\b"
)
FIRST_PERSON = _pattern(r"\b(?:i|my|me|mine|we|our)\b")
OWN = _pattern(
    r"^(?!.{0,200}\b(?:how (?!old)|can|could|should|may|must)\b).{0,200}\b(?:my|our|(?:do|did|am|was|have) i)\b"
)
POSSESSION = _pattern(r"\bmy (?:\w{1,20}['’]s )?+(\w{1,20}(?: \w{1,20}\b(?<!ed))?)")
OTHER_PERSON = _pattern(
    r"^(?:my|our) (?:\w{1,12} )?(sister|brother|mother|father|mum|mom|dad|parents|son|daughter|wife|husband|partner"
    r"|friend|colleague|neighbou?r|boss|manager|client)s?\b"
)
YES_OR_NO = _pattern(r"^\W{0,3}(?:am|is|are|was|do|does|did|have|has)\b")
BELIEF = _pattern(r"\bi (?:think|thought|guess|believe|heard|assume|suppose)\b")
PREFERENCE = _pattern(
    r"\bi(?:['’]d| would)? (?:\w{1,10}ly )?(?:prefer|rather|dislike|hate|can['’]t stand)\b|\bmy preference"
)
CHANGE = _pattern(
    r"\b(?:moved|relocated|changed|switched|replaced|renamed|rescheduled|postponed|updated|became|joined|left|quit"
    r"|now|nowadays|no longer|any ?more|instead|actually|correction|new|took over)\b"
)
WISH = _pattern(r"\b(?:i|we)(?:['’]m|['’]d| am| are| would)? (?:need|want|like|have|trying|going|hoping|looking) to\b")

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

LAST_SESSION = _pattern(
    r"(?<!the )\blast time\b|\blast time we (?:talked|spoke|chatted)\b"
    r"|\b(?:last|previous) (?:session|conversation|chat)\b|\bleave off\b"
)
TIMES = (
    _pattern(rf"\b(?:in|during|last|early|late|mid)[ -](?P<month>{MONTHS.replace(' ', '|')})\b"),
    _pattern(rf"\b(?:on|last) (?P<weekday>{'|'.join(_WEEKDAYS)})\b"),
    _pattern(r"\b(?P<back>\d{1,3}|an?|one|two|three|four|five|six) (?P<unit>day|week|month|year)s? ago\b"),
    _pattern(r"\b(?P<back>this|last) (?P<unit>week|month|year)\b"),
    _pattern(r"\b(?P<back>day before yesterday|yesterday|last night|today|this morning)\b"),
)
DATE_WORDS = {
    **{month: n for n, month in enumerate(MONTHS.split(), 1)},
    **{day: n for n, day in enumerate(_WEEKDAYS, 1)},
    **{word: n for n, word in enumerate(("this", "one", "two", "three", "four", "five", "six"))},
    **{"today": 0, "this morning": 0, "a": 1, "an": 1, "last": 1, "yesterday": 1, "last night": 1},
    "day before yesterday": 2,
}
UNITS = {unit: unit for unit in ("day", "week", "month", "year")}

REPLIES = {
    "said": "From our conversation ({date}), you said: “{said}”",
    "said before": "Before that ({date}), you said: “{said}”",
    "said since": "Since then ({date}), you said: “{said}”",
    "said then": "From our conversation, you said:",
    "said nothing": "I remember no conversation from then.",
    "request noted": "Noted as a standing request. A chat model will follow it; without one, I can only quote.",
    "request withdrawn": "That standing request no longer applies.",
    "matches": "Nothing is deleted yet. These remembered messages match:",
    "confirm": "To delete one with its answer, send “/forget” and its number, as in: /forget {number}",
    "no match": "Nothing is deleted: I found no remembered message that matches.",
    "deleted": "Deleted turn {numbers}.",
    "no such turn": "Nothing is deleted: you have no turn {numbers}.",
}
