"""Finds an image's text and rules with RapidOCR, whose models come in its wheel."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from statistics import fmean, median
from typing import Any

import cv2
import numpy as np
from PIL.Image import Image

from ingest.readers.ocr import MAX_SIDE
from ingest.readers.pdf.characters import mend_characters
from ingest.readers.pdf.page import CJK, IS_CJK, Page, Rule, Span, level_groups

_BODY_SIZE = 10
"""Pages are scaled to this size of type, so that distances mean what they do in a PDF."""
_BOX_HEIGHT = 1.2
"""Of a line's box, in ems."""
_SAME_SIZE = (0.6, 1.35)
"""Boxes of one size of type differ this much from the usual one."""
_CELL_GAP = 0.95
"""In ems. The space after a Chinese comma is a little narrower."""
_CONTRAST = 40
_CHINESE_JOINT = re.compile(f"(?<=[{CJK}]) | (?=[{CJK}])")
_SURE_PAGE = 0.85
_SURE_LINE = 0.6
_MIN_WORDS = 8
_MIN_WORDS_OF_A_STATEMENT = 4
_MAX_THREADS = 4


def recognise(image: Image) -> Page:
    """The page has no spans if the image is a logo or a photograph."""
    pixels, found = _upright(cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR))
    sure = [n for n, score in enumerate(found.scores) if score >= _SURE_LINE] if found else []
    if not _is_a_document([found.txts[n] for n in sure]):
        return Page()
    boxes = found.boxes[sure]
    em = median(math.dist(box[0], box[3]) for box in boxes) / _BOX_HEIGHT
    level = _levelling(boxes, pixels.shape)
    ink = _ink(pixels, level, em)
    page = Page(0, pixels.shape[0] * _BODY_SIZE / em, [], _rules(ink, em, 3), _rules(ink.T, em, 1.5), ocr=True)
    to_page = level * _BODY_SIZE / em
    for n in sure:
        line = _placed(found.txts[n], found.boxes[n], to_page)
        words = [_placed(word, corners, to_page) for word, _, corners in found.word_results[n] if word.strip()]
        page.spans += _cells(line, words, _stretches(line, ink, em, page.verticals), page.horizontals)
    # Nothing tells in what order a scan was drawn.
    in_rows = (span for group in level_groups(page.spans) for span in sorted(group, key=lambda span: span.left))
    for order, span in enumerate(in_rows):
        span.order = order
    return page


@cache
def _engine() -> Any:
    # onnxruntime reports to its maker unless this is set before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    return RapidOCR(
        params={
            "EngineConfig.onnxruntime.intra_op_num_threads": min(os.cpu_count() or 1, _MAX_THREADS),
            "Global.log_level": "critical",
            "Global.max_side_len": 4 * MAX_SIDE,
            "Global.return_word_box": True,
            "Global.text_score": 0.0,
            "Global.use_cls": False,  # it turns single lines, and leaves their order upside down
            "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
        }
    )


def _upright(pixels: Any) -> tuple[Any, Any]:
    """Turn a page that was fed sideways or upside down. Returns it with what was found in it, if anything."""
    found = _find(pixels)
    if not found or len(found.boxes) < 3:
        return pixels, found
    tall = sum(math.dist(box[0], box[3]) > 1.5 * math.dist(box[0], box[1]) for box in found.boxes)
    if 2 * tall > len(found.boxes):
        # RapidOCR reads a tall box turned to the left, which is either right or upside down.
        pixels = np.rot90(pixels, 1 if _sureness(found) >= _SURE_PAGE else -1).copy()
        return pixels, _find(pixels)
    if _sureness(found) < _SURE_PAGE:
        turned = np.rot90(pixels, 2).copy()
        if (other := _find(turned)) and _sureness(other) > _sureness(found):
            return turned, other
    return pixels, found


def _find(pixels: Any) -> Any:
    found = _engine()(pixels)
    return found if getattr(found, "txts", None) else None


def _sureness(found: Any) -> float:
    return fmean(found.scores, [len(text) for text in found.txts])


def _is_a_document(lines: list[str]) -> bool:
    """Whether there is more to it than a name and a slogan, or the signs in a street."""
    text = " ".join(lines)
    words = sum(len(word) > 1 for word in IS_CJK.sub(" ", text).split()) + len(IS_CJK.findall(text)) / 2
    states = any(map(str.isdigit, text)) or text.endswith((".", "。"))
    longest = max((len(line.split()) + len(IS_CJK.findall(line)) / 2 for line in lines), default=0)
    return words >= _MIN_WORDS or (states and longest >= _MIN_WORDS_OF_A_STATEMENT)


def _levelling(boxes: Any, shape: tuple[int, ...]) -> Any:
    """The affine map that undoes a scan's skew, which its longest lines show best."""
    runs = sorted((box[1] + box[2] - box[0] - box[3] for box in boxes), key=lambda run: -run[0])[:15]
    x, y = np.sum(runs, axis=0)
    return cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), math.degrees(math.atan2(y, x)), 1)


def _ink(pixels: Any, level: Any, em: float) -> Any:
    """The thin, dark strokes of the levelled page. Shading and pale watermarks are none."""
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (3, 3), 0)
    grey = cv2.warpAffine(grey, level, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    side = int(em / 3) + 2
    return (cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((side, side), np.uint8)) > _CONTRAST).astype(np.uint8)


def _rules(ink: Any, em: float, min_ems: float) -> list[Rule]:
    """Runs of ink along the rows that are longer than any stroke of a letter."""
    runs = cv2.morphologyEx(np.ascontiguousarray(ink), cv2.MORPH_OPEN, np.ones((1, int(min_ems * em) + 1), np.uint8))
    boxes = cv2.connectedComponentsWithStats(runs)[2][1:] * _BODY_SIZE / em
    return sorted(Rule(y + height / 2, x, x + width) for x, y, width, height, _ in boxes.tolist())


def _placed(text: str, corners: Any, to_page: Any) -> Span:
    xs, ys = (to_page @ np.vstack([np.asarray(corners, float).T, np.ones(4)])).tolist()
    size = (ys[2] + ys[3] - ys[0] - ys[1]) / 2 / _BOX_HEIGHT
    if _SAME_SIZE[0] < size / _BODY_SIZE < _SAME_SIZE[1]:
        size = _BODY_SIZE
    return Span(mend_characters(text.strip()), min(xs), max(xs), fmean(ys) + 0.3 * size, max(1, round(size)))


def _stretches(line: Span, ink: Any, em: float, verticals: list[Rule]) -> list[tuple[float, float]]:
    """Where the line has ink, from left to right. RapidOCR's boxes are loose, and may run on into the next cell."""
    scale = em / _BODY_SIZE
    top, bottom, left, right = (
        max(0, round(at * scale)) for at in (line.y - 0.65 * line.size, line.y, line.left, line.right)
    )
    xs = (left + np.flatnonzero(ink[top:bottom, left:right].sum(axis=0) > 1)) / scale
    cuts = [rule.at for rule in verticals if rule.start < line.top and line.y < rule.end]
    stretches: list[tuple[float, float]] = []
    for x in xs.tolist():
        if any(abs(x - cut) < 1.5 for cut in cuts):
            continue
        if (
            stretches
            and x - stretches[-1][1] < _CELL_GAP * line.size
            and not any(stretches[-1][1] < cut < x for cut in cuts)
        ):
            stretches[-1] = stretches[-1][0], x
        else:
            stretches.append((x, x))
    return [(start, end) for start, end in stretches if end > start] or [(line.left, line.right)]


def _cells(line: Span, words: list[Span], stretches: list[tuple[float, float]], rules: list[Rule]) -> Iterator[Span]:
    """The line's text by stretch, less the words that a rule strikes out."""
    strikes = [rule for rule in rules if 0.15 < (line.y - rule.at) / line.size < 0.45]
    strikes = [rule for rule in strikes if line.left - line.size < rule.start and rule.end < line.right + line.size]
    kept = [word for word in words if not any(rule.start < word.middle < rule.end for rule in strikes)]
    if not words or (len(stretches) == 1 and len(kept) == len(words)):
        yield replace(line, left=stretches[0][0], right=stretches[-1][1])
        return

    def nearest(word: Span) -> tuple[float, float]:
        return min(stretches, key=lambda stretch: max(stretch[0] - word.middle, word.middle - stretch[1]))

    for (left, right), cell in groupby(kept, nearest):
        yield replace(
            line,
            text=mend_characters(_CHINESE_JOINT.sub("", " ".join(word.text for word in cell))),
            left=left,
            right=right,
        )
