import re
import shutil

import pytest

from ingest import ingest
from rag_memory import build_rag_chain
from rag_memory.settings import reference
from tests.conftest import ROOT
from tests.doubles import session

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore:.*langchain.community")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, docs, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    assert ingest("data/handbook").added
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_settings_page_matches_the_code():
    assert reference() in (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")


NEWCOMER = [
    ("What is rag-memory?", "conversation"),
    ("How do I install it?", "pip install"),
    ("Do I need an API key?", "No API key"),
    ("Which file formats can it read?", "PDF"),
    ("How do I add my own documents?", "python -m ingest"),
    ("What happens when I edit a file?", "replaced|changed"),
    ("Does it do OCR on scanned PDFs?", "OCR"),
    ("How do I use OpenAI?", "OPENAI_API_KEY"),
    ("How do I use Ollama?", "BASE_URL"),
    ("Does my data leave my machine?", "leaves your machine"),
    ("Does it work in Chinese?", "Chinese works"),
    ("What is the default memory?", r"window\+recall"),
    ("How do I resume my last session?", "--continue"),
    ("How do I delete a session?", "delete"),
    ("Where is everything stored?", "home"),
    ("How do I stream an answer?", "stream"),
    ("How do I change the system prompt?", "system_prompt"),
    ("What replaces ConversationBufferMemory?", 'memory="buffer"'),
    ("How do I start the HTTP server?", "rag_memory.serve"),
    ("How do I use it from LangChain?", "build_rag_chain"),
    ("How do I put a password on the server?", "server_keys"),
    ("Can I ask in Chinese about English documents?", "multilingual"),
    ("怎么接入 DeepSeek？", "BASE_URL"),
]


@pytest.mark.parametrize("config", [{}, session()], ids=["alone", "in one session"])
def test_the_manual_answers_a_newcomers_first_questions(config):
    ingest(ROOT / "docs")
    chain = build_rag_chain()
    answers = [(question, wanted, chain.invoke(question, config)["answer"]) for question, wanted in NEWCOMER]
    assert [(question, answer) for question, wanted, answer in answers if not re.search(wanted, answer)] == []
