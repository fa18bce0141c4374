"""What a PDF page draws beside its text: rules, and pictures that may be a scan."""

from collections.abc import Iterable, Iterator
from ctypes import c_float, c_int, c_uint
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from pypdfium2 import PdfMatrix, PdfPage, raw

from ingest.readers.pdf.page import Rule

_MAX_RULE_WIDTH = 3
_MIN_RULE_LENGTH = 3
_MAX_PATHS = 20_000
"""More make a map or a plan, and no table."""
_MAX_NESTING = 8
_FAINT = 128


@dataclass
class Drawings:
    horizontals: list[Rule] = field(default_factory=list)
    verticals: list[Rule] = field(default_factory=list)
    picture_area: float = 0
    paths: int = 0
    faint: set[bytes] = field(default_factory=set)
    """The addresses of the objects in a group that is nearly transparent."""

    def add_rule(self, left: float, top: float, right: float, bottom: float) -> None:
        """Add the box if it is thin enough to be a rule."""
        (left, right), (top, bottom) = sorted((left, right)), sorted((top, bottom))
        if bottom - top <= _MAX_RULE_WIDTH and right - left > _MIN_RULE_LENGTH:
            self.horizontals.append(Rule((top + bottom) / 2, left, right))
        elif right - left <= _MAX_RULE_WIDTH and bottom - top > _MIN_RULE_LENGTH:
            self.verticals.append(Rule((left + right) / 2, top, bottom))


def read_drawings(page: PdfPage, upright: PdfMatrix) -> Drawings:
    drawings = Drawings()
    objects = (raw.FPDFPage_GetObject(page.raw, n) for n in range(raw.FPDFPage_CountObjects(page.raw)))
    _add_objects(drawings, objects, upright, 0)
    for quad in _strike_out_marks(page):
        left, top, right, bottom = upright.on_rect(quad.x3, quad.y3, quad.x2, quad.y2)
        drawings.add_rule(left, (top + bottom) / 2, right, (top + bottom) / 2)
    drawings.horizontals = joined(drawings.horizontals, 0.8, 1.5)
    drawings.verticals = joined(drawings.verticals, 0.8, 1.5)
    return drawings


def joined(rules: list[Rule], across: float, along: float) -> list[Rule]:
    """Join rules that lie within `across` of one line, and have no more than `along` between their ends."""
    snapped: list[Rule] = []
    for rule in sorted(rules):
        snapped.append(rule._replace(at=snapped[-1].at) if snapped and rule.at - snapped[-1].at <= across else rule)
    whole: list[Rule] = []
    for rule in sorted(snapped):
        if whole and rule.at == whole[-1].at and rule.start <= whole[-1].end + along:
            whole[-1] = Rule(rule.at, whole[-1].start, max(rule.end, whole[-1].end))
        else:
            whole.append(rule)
    return whole


def _add_objects(drawings: Drawings, objects: Iterable[Any], outer: PdfMatrix, depth: int) -> None:
    own = raw.FS_MATRIX()
    for item in objects:
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_TEXT or not raw.FPDFPageObj_GetMatrix(item, own):
            continue
        matrix = PdfMatrix.from_raw(own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_PATH and drawings.paths < _MAX_PATHS:
            drawings.paths += 1
            _add_path(drawings, item, matrix)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            drawings.picture_area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MAX_NESTING:
            inner = [raw.FPDFFormObj_GetObject(item, n) for n in range(raw.FPDFFormObj_CountObjects(item))]
            *_, alpha = colour = c_uint(), c_uint(), c_uint(), c_uint(255)
            raw.FPDFPageObj_GetFillColor(item, *colour)
            if alpha.value < _FAINT or bytes(item) in drawings.faint:
                drawings.faint.update(map(bytes, inner))
            _add_objects(drawings, inner, matrix, depth + 1)


def _add_path(drawings: Drawings, path: Any, matrix: PdfMatrix) -> None:
    """A rule is a stroke, or a thin shape that is filled."""
    filled, stroked, x, y = c_int(), c_int(), c_float(), c_float()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    runs: list[list[tuple[float, float]]] = []
    for n in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, n)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_BEZIERTO and not stroked.value:
            return
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if kind != raw.FPDF_SEGMENT_LINETO or not runs:
            runs.append([])
        runs[-1].append(matrix.on_point(x.value, y.value))
    for points in runs:
        if stroked.value:
            for start, end in pairwise(points):
                if min(abs(start[0] - end[0]), abs(start[1] - end[1])) < 1:
                    drawings.add_rule(*start, *end)
        elif filled.value:
            xs, ys = zip(*points, strict=True)
            drawings.add_rule(min(xs), min(ys), max(xs), max(ys))


def _strike_out_marks(page: PdfPage) -> Iterator[Any]:
    """The corners of what a reviewer has struck out."""
    for n in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        note = raw.FPDFPage_GetAnnot(page.raw, n)
        if raw.FPDFAnnot_GetSubtype(note) == raw.FPDF_ANNOT_STRIKEOUT:
            for mark in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
                quad = raw.FS_QUADPOINTSF()
                raw.FPDFAnnot_GetAttachmentPoints(note, mark, quad)
                yield quad
        raw.FPDFPage_CloseAnnot(note)
