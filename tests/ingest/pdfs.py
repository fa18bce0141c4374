"""A pytest helper: small PDFs, written by hand."""

FONTS = ("Helvetica", "Helvetica-Bold", "Courier")


def line(y, text, size=10, font="Helvetica", x=72):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET"


def row(y, cells, xs=(72, 200, 300, 400, 500), **style):
    return "\n".join(line(y, cell, x=x, **style) for x, cell in zip(xs, cells, strict=False) if cell)


def rule(x1, y1, x2, y2):
    return f"{x1} {y1} m {x2} {y2} l S"


def pdf(*pages, trailer=""):
    """A PDF whose pages are lists of lines. PDFium works out the cross-reference table that it lacks."""
    fonts = "".join(f"/{f}<</Type/Font/Subtype/Type1/BaseFont/{f}>>" for f in FONTS)
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for content in map("\n".join, pages):
        resources = f"/MediaBox[0 0 612 792]/Resources<</Font<<{fonts}>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()
