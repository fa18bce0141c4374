"""Finds an image's text and rules with RapidOCR, whose models come in its wheel."""

import math
import os
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from statistics import fmean, median
from typing import Any

import cv2
import numpy as np
from PIL.Image import Image

from ingest.readers.ocr import MAX_SIDE
from ingest.readers.pdf_characters import mend_characters
from ingest.readers.pdf_page import IS_CJK, Page, Rule, Span

_BODY_SIZE = 10
"""Pages are scaled to this size of type, so that distances mean what they do in a PDF."""
_BOX_HEIGHT = 1.2
"""Of a line's box, in ems."""
_SAME_SIZE = (0.6, 1.35)
"""Boxes of one size of type differ this much from the usual one."""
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
    scale = _BODY_SIZE / em
    page = Page(0, pixels.shape[0] * scale, [], *_rules(pixels, level, em), ocr=True)
    for n in sure:
        page.spans += _spans(found.txts[n], found.boxes[n], found.word_results[n], level * scale, page.verticals)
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


def _rules(pixels: Any, level: Any, em: float) -> tuple[list[Rule], list[Rule]]:
    """Rules are thin runs of ink that are longer than any stroke of a letter."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    grey = cv2.warpAffine(grey, level, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    ink = cv2.adaptiveThreshold(grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 15, 20)
    scale = _BODY_SIZE / em

    def along_rows(ink: Any, ems: float) -> list[Rule]:
        runs = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((1, int(ems * em) + 1), np.uint8))
        _, _, boxes, _ = cv2.connectedComponentsWithStats(runs)
        thin = [box for box in boxes[1:].tolist() if box[4] < 0.3 * em * box[2]]
        return sorted(Rule((y + height / 2) * scale, x * scale, (x + width) * scale) for x, y, width, height, _ in thin)

    return along_rows(ink, 3), along_rows(np.ascontiguousarray(ink.T), 1.5)


def _spans(text: str, box: Any, words: Any, to_page: Any, verticals: list[Rule]) -> Iterator[Span]:
    """A line of text, cut where it crosses from one cell into the next."""

    def placed(text: str, corners: Any) -> Span:
        xs, ys = to_page @ np.vstack([np.asarray(corners, float).T, np.ones(4)])
        size = float(ys[2] + ys[3] - ys[0] - ys[1]) / 2 / _BOX_HEIGHT
        if _SAME_SIZE[0] < size / _BODY_SIZE < _SAME_SIZE[1]:
            size = _BODY_SIZE
        # A box leaves a little room around its text.
        left, right = float(xs.min()) + 0.1 * size, float(xs.max()) - 0.1 * size
        return Span(mend_characters(text.strip()), left, right, float(ys.mean()) + 0.3 * size, max(1, round(size)))

    line = placed(text, box)
    cuts = [r.at for r in verticals if line.left + 5 < r.at < line.right - 5 and r.start < line.top and line.y < r.end]
    if not (cuts and words):
        yield line
        return
    pieces = [placed(word, corners) for word, _, corners in words if word.strip()]
    for _, cell in groupby(pieces, lambda piece: sum(cut < piece.middle for cut in cuts)):
        parts = list(cell)
        yield Span(mend_characters(" ".join(p.text for p in parts)), parts[0].left, parts[-1].right, line.y, line.size)
