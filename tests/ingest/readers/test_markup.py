import pytest


def outline(reading):
    return [(chunk.heading, chunk.body) for chunk in reading.chunks]


def test_markdown_chunks_know_their_trail_and_lines(read):
    text = "---\ntitle: Guide\n---\n# Leave #\n\nAsk first.\nThen go.\n\nSick **days**\n---\n\n- Call in\n- Rest\n"
    reading = read("a.md", text)
    assert outline(reading) == [
        ("Guide > Leave", "Ask first.\nThen go."),
        ("Guide > Leave > Sick days", "- Call in\n- Rest"),
    ]
    assert [chunk.place["lines"] for chunk in reading.chunks] == ["6-7", "12-13"]


def test_a_comment_in_a_fence_is_no_heading(read):
    code = "```sh\n# install\n\nmake\n```"
    assert outline(read("a.md", f"# Build\n{code}\n")) == [("Build", code)]


def test_embedded_pictures_are_dropped(read):
    assert outline(read("a.md", f"See ![map](data:image/png;base64,{'QUJD' * 900}).")) == [("", "See ![map]().")]


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("Leave policy\n\nAsk first.", "Leave policy"),
        ("年假\n公司每年提供十五天带薪年假。", "年假"),
        ("Ask first.\n\nThen go.", ""),
        ("请先申请。\n\n然后休假。", ""),
        ("Everyone who joins in the spring\nGets a bicycle and a helmet.", ""),
        ("- Milk\n\n- Eggs", ""),
    ],
)
def test_a_first_line_is_the_heading_only_if_it_looks_like_a_title(read, text, heading):
    (chunk,) = read("a.txt", text).chunks
    assert chunk.heading == heading


def test_html_keeps_the_content_and_drops_the_furniture(read):
    page = """<title>Site</title><style>p {}</style><nav>Home</nav><script>track()</script>
        <header><h1>Prices</h1></header>
        <form><p>Tea is <b>cheap</b> at <a href="/shop">the shop</a>. <img alt="A teapot" src="pot.png"></p></form>
        <table><tr><th>Item</th><th>Size</th><th>Cost</th></tr><tr><td colspan="2">a|b</td><td>4</td></tr></table>"""
    table = "| Item | Size | Cost |\n|-|-|-|\n| a\\|b |  | 4 |"
    assert outline(read("a.html", page)) == [("Prices", f"Tea is cheap at the shop. A teapot\n\n{table}")]


def test_a_page_without_a_top_heading_is_named_by_its_title(read):
    assert outline(read("a.htm", "<title>Tea</title><h2>Cost</h2><p>Four.")) == [("Tea > Cost", "Four.")]


SPHINX = """\
=====
Brews
=====

.. module:: tea
.. index:: single: kettle
.. _label:

Use :func:`~tea.brew` or `a pot <https://example.org>`_::

   brew(":class:`x`")

.. function:: brew(leaves, \\
                   minutes=3)
   :noindex:

   Steep ``leaves``.

   .. versionadded:: 2.0

Pour it out.

Cups
====

Warm them.
"""


def test_sphinx_sources_read_as_their_pages_do(read):
    reading = read("tea.rst.txt", SPHINX)
    assert outline(reading) == [
        ("Brews", 'Use brew or a pot:\n\n```\nbrew(":class:`x`")\n```'),
        ("Brews > tea.brew", "brew(leaves, \nminutes=3)\n\nSteep `leaves`.\n\nNew in version 2.0"),
        ("Brews", "Pour it out."),
        ("Brews > Cups", "Warm them."),
    ]
    assert [chunk.place["lines"] for chunk in reading.chunks] == ["9-11", "13-19", "21", "26"]


@pytest.mark.parametrize(
    "table",
    [
        "+------+-----+\n| 茶叶 | Min |\n+======+=====+\n| Big  | 3   |\n| leaf |     |\n+------+-----+\n",
        "========  ===\n茶叶      Min\n========  ===\nBig leaf  3\n========  ===\n",
        ".. list-table::\n   :header-rows: 1\n\n   * - 茶叶\n     - Min\n   * - Big\n       leaf\n     - 3\n",
    ],
    ids=["grid", "simple", "list"],
)
def test_restructuredtext_tables_become_pipe_tables(read, table):
    assert outline(read("a.rst", table)) == [("", "| 茶叶 | Min |\n|-|-|\n| Big leaf | 3 |")]


def test_a_fence_may_open_on_the_line_of_a_list_mark(read):
    text = "# Build\n1. ```sh\n   # install\n   ```\n\n# Run\nStart it.\n"
    assert outline(read("a.md", text)) == [("Build", "```sh\n   # install\n```"), ("Run", "Start it.")]


def test_a_folded_title_in_front_matter_is_kept_as_text(read):
    assert outline(read("a.md", "---\ntitle: >\n  Guide\n---\nAsk first.")) == [("", "title: >\n  Guide\n\nAsk first.")]


@pytest.mark.parametrize(
    ("page", "body"),
    [
        ("<hr><p>First.</p><hr><p>Second.</p>", "First.\n\nSecond."),
        ("<p>1. Boil.</p><p># of cups</p>", "1. Boil.\n\n# of cups"),
        ('<p><img alt="A [red] pot" src="pot (1).png"></p>', "A [red] pot"),
        ('<table><tr><th>a<th>b<tr><td><img alt="Pot" src="p.png"><td>4</table>', "| a | b |\n|-|-|\n| Pot | 4 |"),
        ("<pre>![alt](pot.png)</pre>", "```\n![alt](pot.png)\n```"),
        ('<iframe src="/ad"></iframe><video src="a.mp4"></video><blockquote cite="/b">Sip.</blockquote>', "> Sip."),
    ],
    ids=["rules", "escapes", "image", "image-in-cell", "code", "addresses"],
)
def test_html_reads_as_the_page_shows_it(read, page, body):
    assert outline(read("a.html", page)) == [("", body)]


def test_a_long_entry_of_a_definition_list_is_a_section_and_a_short_one_is_a_line(read):
    page = (
        "<h1>Options</h1><dl><dt>-d</dt><dt>--depth &lt;n&gt;</dt><dd><p>Stop early.</p>"
        "<dl><dt>0<dd>never</dl><p>It is off at first.</p></dd>"
        "<dt>@kit.retry(times=3)</dt><dd><p>Tries again.</p><p>Waits too.</p></dd><dt>Contents</dt></dl><p>The end."
    )
    assert outline(read("a.html", page)) == [
        ("Options > -d, --depth", "-d, --depth <n>:\n\nStop early.\n\n0: never\n\nIt is off at first."),
        ("Options > kit.retry", "@kit.retry(times=3):\n\nTries again.\n\nWaits too."),
        ("Options", "Contents\n\nThe end."),
    ]


@pytest.mark.parametrize("around", ["<table><tr><th>A<th>B<tr><td>1<td>{}</table>", "<blockquote>{}", "<ul><li>{}"])
def test_a_definition_list_inside_something_else_keeps_its_words_and_nothing_more(read, around):
    chunks = read("a.html", around.format("<dl><dt>Tea</dt><dd><p>Green.</p><p>Hot.</p></dd></dl>")).chunks
    text = " ".join(chunk.text for chunk in chunks)
    assert text.isascii() and all(word in text for word in ("Tea", "Green.", "Hot."))


def test_docbook_boxes_and_navigation_leave_the_section_as_it_is(read):
    page = (
        '<div class="navheader"><table><tr><td>Prev<td>Next</table></div><h2>Pumps</h2><p>Prime it.'
        '<div class="tip"><h3>Tip</h3><p>Use warm water.</div><p>Then start it.'
    )
    assert outline(read("a.html", page)) == [("Pumps", "Prime it.\n\nTip:\n\nUse warm water.\n\nThen start it.")]
