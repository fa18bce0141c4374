"""MathML as LaTeX, which keeps a fraction's or a power's parts apart."""

from ingest.readers.package import Element, tag

_FORMS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    **dict.fromkeys(["msup", "mover"], "{}^{{{}}}"),
    **dict.fromkeys(["msub", "munder"], "{}_{{{}}}"),
    **dict.fromkeys(["msubsup", "munderover"], "{}_{{{}}}^{{{}}}"),
}
_JOINTS = {"mtable": r" \\ ", "mtr": " & ", "mfenced": ", "}


def mathml(node: Element) -> str:
    return f"${text}$" if (text := _latex(node)) else ""


def _latex(node: Element) -> str:
    name = tag(node)
    parts = [_latex(child) for child in node if not tag(child).startswith("annotation")]
    if name in _FORMS:
        return _FORMS[name].format(*parts, "", "", "")
    text = (node.text or "").strip() + _JOINTS.get(name, " ").join(filter(None, parts))
    return rf"\sqrt{{{text}}}" if name == "msqrt" else f"({text})" if name == "mfenced" else text
