from email.message import EmailMessage
from pathlib import Path

import pytest

from ingest.readers import read_blocks
from ingest.readers.blocks import Metadata, Picture
from ingest.readers.limits import MAX_ATTACHMENT_DEPTH

STAMP = "(Ada, 2025-03-04)"
HEAD = "- From: Ada <ada@example.org>\n- Date: 2025-03-04 23:30"


def mail(subject="Rates", text="See below.", **content):
    message = EmailMessage()
    message["From"], message["Date"] = "Ada <ada@example.org>", "Tue, 04 Mar 2025 23:30:00 -0800"
    message["Subject"] = subject
    message.set_content(text, **content)
    return message


def outline(reading):
    return [(chunk.heading, chunk.body.removeprefix(f"{HEAD}\n\n"), chunk.place) for chunk in reading.chunks]


@pytest.mark.parametrize("charset", ["utf-8", "gb2312", "big5"])
def test_a_mail_gives_its_sender_date_and_subject(read, tmp_path, charset):
    (chunk,) = read("a.eml", bytes(mail("通知", "明天放假。\n--\nAda", charset=charset, cte="base64"))).chunks
    assert chunk.text == f"通知 {STAMP}\n{HEAD}\n\n明天放假。\n--\nAda"
    values = {"from": "Ada <ada@example.org>", "subject": "通知", "date": "2025-03-04"}
    assert Metadata(values) in read_blocks(tmp_path / "a.eml")


def test_only_the_html_version_is_read_since_it_shows_what_is_struck_out(read):
    message = mail(text="Within 30 14 days.")
    message.add_alternative("<p>Within <s>30</s> 14 days.", subtype="html")
    assert outline(read("a.eml", bytes(message))) == [(f"Rates {STAMP}", "Within 14 days.", {})]


def test_attachments_are_read_and_a_bad_one_costs_no_other(read):
    message = mail()
    for name, data in [("a.docx", b"PK broken"), ("b.exe", b"MZ"), ("../价格.csv", b"name,price\nTea,4\n")]:
        message.add_attachment(data, "application", "octet-stream", filename=name)
    message.add_attachment(mail("Old", "Tea was 3."))
    reading = read("a.eml", bytes(message))
    table = "| name | price |\n|-|-|\n| Tea | 4 |"
    assert outline(reading) == [
        (f"Rates {STAMP}", "See below.\n\nAttachments: a.docx, b.exe, ../价格.csv", {}),
        (f"Rates {STAMP} > ../价格.csv", table, {"attachment": "../价格.csv", "rows": "2"}),
        (f"Rates {STAMP} > Old {STAMP}", "Tea was 3.", {"attachment": "attached message"}),
    ]
    assert reading.warnings == [
        "the attachment a.docx is not read: damaged, or not in DOCX format",
        "the attachment b.exe is not read: no reader for this type of file",
    ]


def test_an_attached_picture_is_handed_on_and_a_logo_is_not(tmp_path):
    message = mail(text='<img src="cid:logo">Signed.', subtype="html")
    message.add_related(b"logo", "image", "png", cid="<logo>", filename="logo.png", disposition="inline")
    message.add_attachment(b"scan", "image", "png", filename="scan.png")
    (tmp_path / "a.eml").write_bytes(bytes(message))
    assert [block.data for block in read_blocks(tmp_path / "a.eml") if isinstance(block, Picture)] == [b"scan"]


def test_messages_nested_past_the_limit_are_reported(read):
    message = mail(text="Too deep.")
    for _ in range(MAX_ATTACHMENT_DEPTH + 1):
        message, inner = mail(text="Forwarded."), message
        message.add_attachment(inner)
    reading = read("a.eml", bytes(message))
    assert [chunk.body.endswith("Forwarded.") for chunk in reading.chunks] == [True] * (MAX_ATTACHMENT_DEPTH + 1)
    assert "nested in more than" in reading.warnings[0]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_mailbox_is_split_between_messages_only(read, line_end):
    messages = [mail("One", "Hello.\n\nFrom now on\nwe open late.\n>From May."), mail("Two", "Bye.")]
    mailbox = b"".join(b"From ada Tue Mar  4 23:30:00 2025\n" + bytes(message) + b"\n" for message in messages)
    assert outline(read("a.mbox", mailbox.replace(b"\n", line_end))) == [
        (f"One {STAMP}", "Hello.\n\nFrom now on\nwe open late.\nFrom May.", {"message": 1}),
        (f"Two {STAMP}", "Bye.", {"message": 2}),
    ]


def test_an_outlook_message_is_read_with_its_attachments(read):
    """Its body is a web page wrapped in compressed RTF, and its attached message has text in code page 936."""
    assert outline(read("a.msg", Path(__file__).with_name("outlook.msg").read_bytes())) == [
        (f"Rates {STAMP}", "Within 14 days, café 茶.\n\nAttachments: note.txt, Old", {}),
        (f"Rates {STAMP} > note.txt", "Tea costs 4.", {"attachment": "note.txt", "lines": "1"}),
        (f"Rates {STAMP} > 通知", "明天放假。", {"attachment": "Old"}),
    ]


def test_another_kind_of_msg_file_is_skipped(read):
    assert read("de.msg", "# A catalog\nmcset de Yes Ja\n").reason.startswith("no mail")
