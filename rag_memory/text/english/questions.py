"""English words that show the form of a message, and how English writes dates."""

FUNCTION_WORDS = """
    a about also am an and any are as at be been being but by can could did do does for from had has have he her him
    his how i if in into is it its me much my of on or our please s she should so some such t tell than that the their
    them then there these they this those to us was we were what when where which who whom whose why will with would
    you your
"""
"""Not searched for."""

LOOKALIKES = """
    ad ai all allen als alt anders au aux bare ben bin bis chi ci col com come con contra dan dell den die dies dig din
    dir dog door dove du ed em end era et eu ham hans hat hay hem ill im inn ins io lei li lo ma man meg men met mi min
    mine mint mit mod most na ned no non nun om op os over par per sans se sea sean seas sedan sin sit son soy til till
    ton um un under van var vi want war
"""
"""Function words of other languages that are also words, names or abbreviations in English text."""

GREETING = r"\b(?:hi|hello|hey|good (?:morning|afternoon|evening)|how are you)\b"
COURTESY = (
    r"\b(?:thank you|thanks?|thx|many thanks|cheers|ok|okay|great|cool|nice|perfect|got it|i see|bye|goodbye|see you"
    r"|that helps|that helped)\b"
)
FILLER = r"\b(?:there|again|today|a lot|so much|very much|for (?:the|your) help)\b"
ASKS = (
    r"^\W*+(?:what|which|who|whose|when|where|why|how|is|are|was|were|do|does|did|can|could|should|will|would"
    r"|tell|explain|show|list|give|remind|describe|compare|provide|summari[sz]e|please"
    r"|i want to know|i would like to know)\b"
)
POINTS_BACK = (
    r"\b(?:it|its|they|them|their|theirs|he|him|his|she|her|hers|this|these|those|ones?|former|latter|same|else"
    r"|others?|another|instead|too)\b|\b(?:that|there|then|so)\W*+$|\b(?:is|was|does|did|do|of|for|about|in) that\b"
    r"|^\W*+(?:and|but|also|so|or|then|that|what about|how about|what if|i mean|i meant|no)\b"
)
PRONOUN = (
    r"\b(?:it(?! \w++ (?:to|that)\b)|its|they|them|their|he|him|his|she|her|this|these|those)\b"
    r"|\b(?:that|one|(?<!is )(?<!are )there)\b(?=\W*+$)|(?<=\b(?:is|do|of|in) )that\b|(?<=\b(?:was|did|for) )that\b"
    r"|(?<=\bdoes )that\b|(?<=\babout )that\b"
)
"""Not the empty subject of "Is it safe to...", nor the "that" which opens a clause."""

SAME_AGAIN = r"(?:and |(?:and )?(?:what|how) about )(?:for |in |the ){0,2}(?P<other>[^?.!,]{1,40})\W*+"
"""Asks the last question again, of something else."""

MONTHS = "january february march april may june july august september october november december"
_MONTH = "(?P<month>" + "|".join([*MONTHS.split(), "sept", *(month[:3] for month in MONTHS.split())]) + r")\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,?[ -](?P<year>\d{4})\b)"
DATES = (rf"\b{_DAY}(?: of |\.? |-){_MONTH}{_YEAR}?", rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}?", rf"\b{_MONTH}{_YEAR}")
DATE_LABEL = r"\b(?:dated?|effective|updated|revised|issued|published|as of|valid from)\b"
"""Introduces the date of the document itself."""
