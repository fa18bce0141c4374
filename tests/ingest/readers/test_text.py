from pathlib import Path

import pytest

from ingest.readers import MAX_FILE_BYTES, is_supported
from ingest.worker import Unreadable

ENGLISH = "Café rules\n\nThe café opens at nine – “sharp”. A cup costs €4.50,\nand Frau Müller’s refills are free.\n"
SIMPLIFIED = "员工手册\n\n公司每年提供十五天带薪年假。请提前两周向主管申请，并在系统中登记。\n"
TRADITIONAL = "員工手冊\n\n公司每年提供十五天帶薪年假。請提前兩週向主管申請，並在系統中登記。\n"
JAPANESE = "社員の手引き\n\n会社は毎年十五日の有給休暇を提供します。二週間前までに申請してください。\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ENGLISH, "utf-8-sig"),
        (ENGLISH, "cp1252"),
        (ENGLISH, "utf-16"),
        (ENGLISH, "utf-16-le"),
        (SIMPLIFIED, "gb18030"),
        (SIMPLIFIED, "utf-16"),
        (TRADITIONAL, "big5"),
        (JAPANESE, "shift_jis"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_any_encoding_and_line_end_reads_like_a_clean_file(read, text, encoding, line_end):
    assert read("手册.TXT", text.replace("\n", line_end).encode(encoding)) == read("clean.txt", text)


def test_the_encoding_is_judged_by_the_whole_file(read):
    text = "Plain words only.\n" * 12_000 + SIMPLIFIED
    assert "带薪年假" in read("late.txt", text).chunks[-1].body


def test_terminal_colours_are_dropped(read):
    log = "build \x1b[1;31mfailed\x1b(B\x1b[m\n"
    assert "build failed" in read("run.log", log).chunks[0].body


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty file"), (b" \n\n", "no text in the file"), (bytes(range(256)) * 8, "binary data, not text")],
    ids=["empty", "blank", "binary"],
)
def test_a_file_without_text_is_skipped_with_the_reason(read, content, reason):
    assert read("a.txt", content) == Unreadable(reason, failed=False, empty=reason != "binary data, not text")


@pytest.mark.parametrize(("name", "size"), [("a.pdf", MAX_FILE_BYTES + 1), ("a.txt", 101 * 2**20)])
def test_an_oversized_file_is_refused_unread(read, tmp_path, name, size):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size)
    result = read(name)
    assert "over the limit" in result.reason
    assert not result.failed


def test_files_are_known_by_suffix_or_by_name():
    assert all(is_supported(Path(name)) for name in ["A.PDF", "README", "Makefile", "os.rst.txt"])
    assert not any(is_supported(Path(name)) for name in ["a.mp4", "a.out", "unknown"])


def test_a_long_definition_names_its_chunks(read):
    body = "".join(f"    total += {n}\n" for n in range(40))
    first, second = read("a.py", f"import os\n\n\n@cache\ndef add_up():\n{body}", tokens=500).chunks
    assert (first.heading, first.body) == ("", "```py\nimport os\n```")
    assert (second.heading, second.place) == ("add_up", {"lines": "4-45"})
    assert second.body.startswith("```py\n@cache\n")


def test_a_file_of_zeros_is_not_taken_for_an_emptied_one(read):
    assert read("a.txt", bytes(4096)) == Unreadable("binary data, not text", failed=False)
