import pytest

from rag_memory.text.languages import UNKNOWN, language_of
from rag_memory.text.terms import terms
from rag_memory.text.wording import is_question, is_small_talk

SAMPLES = {
    "en": [
        *(
            "git stash pop",
            "man du",
            "Rio de Janeiro population",
            "die cast war toys",
            "Is the café open?",
            "α = β",
            "",
        ),
        *("ls /usr/bin; var min = os.dir", "What does 年假 mean in the staff handbook?"),
    ],
    "zh": ["年假有几天？", "發票怎麼報銷", "ERR_IO_101是什么意思？"],
    "ja": ["年次休暇は何日ですか", "バックアップ"],
    "ko": ["연차는 며칠입니까?"],
    "de": ["Was kostet das?", "Und wie lange dauert die Testphase?"],
    "fr": ["Quelle est la durée de la période d'essai pour les clients ?"],
    "es": ["¿Cuánto cuesta el plan y qué incluye?"],
    UNKNOWN: ["Сколько дней отпуска?", "Jak długo trwa okres próbny?"],
}


@pytest.mark.parametrize(("language", "text"), [(code, text) for code, texts in SAMPLES.items() for text in texts])
def test_a_language_is_known_by_its_script_or_its_function_words(language, text):
    assert language_of(text) == language


def test_a_text_that_shows_no_language_takes_the_default():
    assert (language_of("Bison?", "de"), language_of("What about Bison?", "de")) == ("de", "en")


def test_traditional_chinese_reads_like_simplified():
    assert terms("發票怎麼報銷") == terms("发票怎么报销")
    assert is_small_talk("謝謝你") and is_question("發票怎麼報銷")


@pytest.mark.parametrize("message", ["Hi there!", "ok, thanks a lot", "非常感谢您的帮助", "你好" * 29])
def test_greetings_and_thanks_are_small_talk(message):
    assert is_small_talk(message)


@pytest.mark.parametrize("message", ["hi, what is the price?", "history", "again", "?", "好评", "你好" * 29 + "x"])
def test_anything_more_is_not_small_talk(message):
    assert not is_small_talk(message)
