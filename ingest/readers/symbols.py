"""Symbol fonts draw check boxes and mathematical signs in the places of letters."""

from string import ascii_lowercase, ascii_uppercase

CHECKED, UNCHECKED = "☑", "☐"

_PRIVATE_USE = 0xF000
_GLYPHS = {
    "wingdings": ("þýxüû¨opqr¡¤ln§Øàè", "☑☒☒✓✗☐☐☐☐☐○◉●■▪➢→→"),
    "wingdings 2": ("RQSTPO£*\x99\x98¢jklmnopqrs", "☑☒☒☒✓✗☐☐○●■①②③④⑤⑥⑦⑧⑨⑩"),
    "webdings": ("acr", "✓☐✗"),
    "marlett": ("abr", "✓✓✗"),
    "symbol": (
        ascii_lowercase + ascii_uppercase + "£³±´¸¹»°¥®¬Ö·å¢ÒÓÔâãä",
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥±×÷≠≈°∞→←√•∑′®©™®©™",
    ),
}
_TABLES = {
    font: {_PRIVATE_USE + code: chr(code) if font == "symbol" and code < 127 else "" for code in range(32, 256)}
    | {ord(letter) + base: glyph for letter, glyph in zip(*pair, strict=True) for base in (0, _PRIVATE_USE)}
    for font, pair in _GLYPHS.items()
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _TABLES


def drawn(text: str, font: str) -> str:
    """The characters that the font draws for a text."""
    return text.translate(table) if (table := _TABLES.get(font.lower())) else text


def box(checked: bool) -> str:
    return CHECKED if checked else UNCHECKED
