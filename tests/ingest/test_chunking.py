import json
import random
import re
from datetime import date

import pytest
from langchain_core.documents import Document
from tokenizers import Tokenizer, models, pre_tokenizers

from ingest.chunking import Window, chunk_blocks, chunk_documents
from ingest.readers import markdown

WINDOW = Window(120)
WORDS = ["tea", "leaf", "water", "pot", "cup", "steam", "river", "stone", "market", "garden"]


def chunk(text, window=WINDOW):
    return list(chunk_blocks(markdown.parse(text), window))


def sentences(rng, count):
    return [" ".join(rng.choices(WORDS, k=rng.randint(4, 12))).capitalize() + "." for _ in range(count)]


def test_short_paragraphs_of_a_section_share_a_chunk():
    chunks = chunk("# A\n\nOne.\n\nTwo.\n\n## B\n\nThree.")
    assert [(c.heading, c.body) for c in chunks] == [("A", "One.\n\nTwo."), ("A > B", "Three.")]


@pytest.mark.parametrize("count", range(12, 200, 17))
def test_a_long_section_splits_evenly_at_sentence_ends_and_not_at_line_ends(count):
    text = " ".join(sentences(random.Random(count), count)).replace("cup ", "cup\n")
    chunks = chunk(text)
    assert all(c.body.endswith(".") for c in chunks)
    assert min(WINDOW.count(c.text) for c in chunks) > WINDOW.tokens * 0.4
    assert " ".join(c.body for c in chunks) == text


def test_chinese_splits_at_sentence_ends():
    text = "请提前两周申请，并在系统中登记。他问：“可以吗？”" * 30
    chunks = chunk(text)
    assert all(c.body.endswith(("。", "”")) for c in chunks)
    assert "".join(c.body for c in chunks) == text


def test_headings_without_a_body_join_a_neighbour():
    chunks = chunk("# A\n## Empty\n## Full\nWords.\n## Last")
    assert [(c.heading, c.body) for c in chunks] == [("A > Full", "Empty\n\nWords.\n\nLast")]


def test_a_file_of_headings_alone_is_one_chunk():
    assert [c.text for c in chunk("# A\n## B")] == ["A\n\nB"]


def test_a_long_trail_is_shortened_and_its_text_moves_to_the_body():
    title = " ".join(WORDS * 4)
    (only,) = chunk(f"# {title}\nWords.")
    assert WINDOW.count(only.heading) <= WINDOW.tokens / 4
    assert only.body == f"{title}\n\nWords."


def test_a_table_splits_between_rows_and_repeats_its_header():
    rows = [f"| tea {n} | {n}. Hot. |" for n in range(80)]
    chunks = chunk("name | note\n:--|--:\n" + "\n".join(rows))
    assert all(c.body.startswith("| name | note |\n|-|-|\n") for c in chunks)
    assert [row for c in chunks for row in c.body.split("\n")[2:]] == rows


def test_a_row_wider_than_a_chunk_becomes_narrow_tables_that_repeat_its_first_cell():
    cells = {"id": "tea", **{f"c{n}": f"v{n}" for n in range(40)}, "story": " ".join(sentences(random.Random(0), 30))}
    chunks = chunk(f"|{'|'.join(cells)}|\n|-|\n|{'|'.join(cells.values())}|")
    found = {}
    for table in (table for c in chunks for table in c.body.split("\n\n")):
        names, _, values = (row[2:-2].split(" | ") for row in table.split("\n"))
        assert (names[0], values[0]) == ("id", "tea")
        for name, value in zip(names[1:], values[1:], strict=True):
            found[name] = f"{found.get(name, '')} {value}".strip()
    assert {"id": "tea", **found} == cells


def test_long_code_splits_between_lines_and_every_piece_is_fenced():
    lines = [f"    pour({n})" for n in range(100)]
    chunks = chunk("```python\n" + "\n".join(lines) + "\n```")
    assert all(c.body.startswith("```python\n") and c.body.endswith("\n```") for c in chunks)
    assert [line for c in chunks for line in c.body.split("\n")[1:-1]] == lines


@pytest.mark.parametrize("separator", [" ", "\n\n"])
@pytest.mark.parametrize("seed", range(4))
def test_an_edit_leaves_most_chunks_of_a_long_file_unchanged(seed, separator):
    rng = random.Random(seed)
    parts = sentences(rng, 1000)
    before = {c.text for c in chunk(separator.join(parts))}
    parts[100:100] = sentences(rng, 3)
    after = {c.text for c in chunk(separator.join(parts))}
    assert len(after - before) < len(after) / 5


def random_markdown(rng):
    """Random structure in which every word is different."""
    numbers = iter(range(10**6))

    def words(most, joint=" "):
        return joint.join(f"w{next(numbers)}x" for _ in range(rng.randint(1, most)))

    def table():
        columns = rng.choice([2, 3, 30])
        header, *rows = ("|" + "|".join(words(3) for _ in range(columns)) + "|" for _ in range(rng.randint(1, 5)))
        return "\n".join([header, "|-|", *rows])

    makers = [
        lambda: "#" * rng.randint(1, 4) + " " + words(rng.choice([2, 30])),
        lambda: words(80, rng.choice([" ", "\n", ". A ", "。", "，", "\n- "])),
        lambda: f"```\n{words(40, chr(10))}\n```",
        table,
    ]
    return "\n\n".join(rng.choice(makers)() for _ in range(rng.randint(1, 12)))


@pytest.mark.parametrize("seed", range(60))
def test_any_structure_fits_the_window_loses_no_word_and_cites_true_lines(seed):
    rng = random.Random(seed)
    text, window = random_markdown(rng), Window(rng.choice([40, 120, 500]))
    chunks = chunk(text, window)
    assert all(c.body.strip() and window.count(c.text) <= window.tokens for c in chunks)
    assert set(re.findall(r"w\d+x", text)) <= {word for c in chunks for word in re.findall(r"w\d+x", c.text)}
    lines = text.split("\n")
    for c in chunks:
        if "lines" in c.place and "|" not in text:
            span = [int(n) for n in c.place["lines"].split("-")]
            assert set(re.findall(r"w\d+x", c.body)) <= set(
                re.findall(r"w\d+x", " ".join(lines[span[0] - 1 : span[-1]]))
            )


def test_text_without_any_break_is_cut_to_fit():
    text = "茶" * 3000 + "x" * 3000
    chunks = chunk(text)
    assert all(WINDOW.count(c.text) <= WINDOW.tokens for c in chunks)
    assert "".join(c.body for c in chunks) == text


def test_a_tokenizer_counts_without_its_own_truncation(tmp_path):
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "tea": 1}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    truncation = {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0}
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(json.loads(tokenizer.to_str()) | {"truncation": truncation}))
    assert Window(50, path).count("tea " * 30) == 30


def test_documents_keep_json_safe_metadata_and_count_pages_from_one():
    metadata = {"page": 0, "day": date(2024, 2, 1), "tags": ("a\0",), "score": float("nan"), "handle": object()}
    (only,) = chunk_documents([Document("Wo\0rds\ud800.", metadata=metadata), Document(" ")], WINDOW)
    assert (only.body, only.place) == ("Words.", {"page": 1, "day": "2024-02-01", "tags": ["a"]})


def test_a_chunk_tells_that_its_list_goes_on():
    chunks = chunk("".join(f"{n}. Pour the tea.\n" for n in range(1, 60)) + "\n" + "Then drink it. " * 60)
    cut = [following.body[0].isdigit() for following in chunks[1:]]
    assert any(cut) and [c.place.get("list_continues", False) for c in chunks] == [*cut, False]
