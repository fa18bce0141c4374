import random
import re

import tantivy
from langchain_core.documents import Document

from ingest import remove
from tests.ingest.projects import Project, nearest


def test_only_the_text_of_present_files_is_in_the_home_with_a_chat_open(tmp_path):
    rng, project, texts = random.Random(0), Project(tmp_path), {}
    index = project.index()
    for edition in range(8):
        for name in rng.sample(range(300), 200 if edition == 0 else 30):
            texts[str(name)] = " ".join([f"secret{edition}x{name}x"] * rng.randrange(1, 40))
        project.ingest([Document(text, metadata={"source": name}) for name, text in texts.items()])
        nearest(index, "anything")
        remove(*(gone := rng.sample(sorted(texts), 25)), home=project.home)
        texts = {name: text for name, text in texts.items() if name not in gone}
        stored = b"".join(file.read_bytes() for file in project.home.rglob("*") if file.is_file())
        assert set(re.findall(rb"secret\d+x\d+x", stored)) == {text.split()[0].encode() for text in texts.values()}


def test_the_followers_keep_no_words_and_no_uninitialised_memory(tmp_path):
    project = Project(tmp_path, {"quince.md": "# Quince\n\nQuince.", **{f"{n}.md": f"Part {n}." for n in range(10)}})
    project.ingest()
    (project.docs / "quince.md").unlink()
    for use in (project.ingest, lambda: nearest(project.index(), "Part 1.")):
        use()
        assert {file.stat().st_size for file in project.home.glob("**/*.bin")} == {0}
    (keywords,) = project.home.glob("collections/default/keywords/*/")
    searcher = tantivy.Index.open(str(keywords)).searcher()
    assert searcher.terms_with_prefix("text", "")
    assert not any(searcher.terms_with_prefix(field, "quinc") for field in ("text", "heading", "path"))
