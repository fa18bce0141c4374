"""English requests that no quotation meets, and words that tie a sentence to its neighbour."""

_FILES = "(?:documents|docs|files|sources)"

LIST_THE_FILES = (
    rf"(?:so |and )?(?:what|which|how many) {_FILES} (?:do you (?:have(?: access to)?|know(?: about| of)?)"
    r"|have you (?:got|read|indexed)|can you (?:see|access|search|read)"
    r"|(?:are|were|have been) (?:there|available|indexed|ingested|loaded|in (?:the|your) index))"
    rf"|(?:please |can you )?(?:list|show)(?: me)?(?: all)?(?: of)?(?: the| your| my)?(?: indexed| available)? {_FILES}"
    r"(?: (?:that )?you have)?"
)
"""A whole message."""

SUM_UP_OR_COMPARE = (
    r"^(?:please |(?:can|could|would) you (?:please )?)?(?:briefly )?(?:summari[sz]e|sum up|recap|compare|contrast"
    r"|tl;?dr|(?:give|write)(?: me)? an? (?:short |brief |quick )?(?:summary|overview|comparison))\b"
)

DIFFERENCE = r"\b(?:differences? between|differ(?:s|ent)? from|compared? (?:to|with)|vs|versus)\b"
"""A document may state a difference itself."""

CLAUSE = "(?:clause|section|article|paragraph|rule|§)"
CLAUSE_NUMBER = r"[0-9]{1,3}+(?:\.[0-9]{1,3}+){0,5}+"
READ_A_CLAUSE = (
    rf"(?:please |and )?(?:what(?: does| is|'s)(?: in)?|show(?: me)?|read|quote) {CLAUSE} ?(?P<number>{CLAUSE_NUMBER})"
    r"(?: (?:of|in) (?P<document>.{1,80}?))?(?: (?:say|state|provide|cover|about))?"
)
"""A whole message."""

LEANS_ON_PREVIOUS = r"(?:This|That|These|Those|Such|Instead|Then|So|After that|Until then)\b"
QUALIFIES_PREVIOUS = r"(?:However|But|Except|Unless|Otherwise)\b"
