import random
import re

import pytest


def tables(reading):
    """Each chunk with its table as CSV, without the rule."""
    lines = (re.sub(r"^\| | \|$", "", line) for c in reading.chunks for line in [f"#{c.heading}", *c.body.split("\n")])
    return " // ".join(line.replace(" | ", ",") for line in lines if line.strip("#") and not line.startswith("|-"))


GRIDS = {
    "two header rows": (
        "Branch,2023,,2024,\n,Sales,Cost,Sales,Cost\nOslo,1,2,3,4",
        "Branch,2023 Sales,2023 Cost,2024 Sales,2024 Cost // Oslo,1,2,3,4",
    ),
    "repeated group labels": (
        ",North,North,South,South\nItem,2023,2024,2023,2024\nTea,1,2,3,4",
        "Item,North 2023,North 2024,South 2023,South 2024 // Tea,1,2,3,4",
    ),
    "centred group labels": (
        ",,A,,,B,\nItem,x,y,z,x,y,z\nTea,1,2,3,4,5,6",
        "Item,A x,A y,A z,B x,B y,B z // Tea,1,2,3,4,5,6",
    ),
    "three header rows": (
        ",2024,,,\n,H1,,H2,\nItem,In,Out,In,Out\nTea,1,2,3,4",
        "Item,2024 H1 In,2024 H1 Out,2024 H2 In,2024 H2 Out // Tea,1,2,3,4",
    ),
    "groups without repeats": (
        "Who,,Sum,\nName,City,In,Out\nAda,Oslo,1,2",
        "Who Name,City,Sum In,Sum Out // Ada,Oslo,1,2",
    ),
    "a row of units": ("Item,Mass,Price\n,kg,EUR\nTea,1,2", "Item,Mass kg,Price EUR // Tea,1,2"),
    "a column with no name": ("name,note\nTea,hot,new\nRum,dark,old", "name,note, // Tea,hot,new // Rum,dark,old"),
    "no header": ("Tea,4,0.5\nRum,9,0.7", ",, // Tea,4,0.5 // Rum,9,0.7"),
    "figures as names": ("Zone,1,2,5\nNorth,4,6,9", "Zone,1,2,5 // North,4,6,9"),
    "title, period and unit": (
        "Sales\nPeriod:,Q1 2024\n,,单位：万元\nItem,Plan,Actual\nTea,1,2\n\nSource: the till",
        "#Sales > Period: Q1 2024 > 单位：万元 // Item,Plan,Actual // Tea,1,2 // Source: the till",
    ),
    "stacked under one title": (
        "Acme\n\nSales\nin EUR\nItem,2023,2024\nTea,1,2\n\nStaff\nCity,2022,2023\nOslo,3,4",
        "#Acme > Sales > in EUR // Item,2023,2024 // Tea,1,2 // #Acme > Staff // City,2022,2023 // Oslo,3,4",
    ),
    "stacked with no gap": (
        "May\nItem,Price\nTea,1\nJune\nItem,Price\nTea,2",
        "#May // Item,Price // Tea,1 // #June // Item,Price // Tea,2",
    ),
    "stacked words": (
        "Owners\nTeam,Lead\nWeb,Ada\n\nRooms\nName,Floor\nAsh,top",
        "#Owners // Team,Lead // Web,Ada // #Rooms // Name,Floor // Ash,top",
    ),
    "a gap within a table": (
        "Item,Price\nTea,4\n\nLamp,2000\nRum,9\n\nOil,n/a\nAle,3",
        "Item,Price // Tea,4 // Lamp,2000 // Rum,9 // Oil,n/a // Ale,3",
    ),
    "side by side": (
        "Goods,,,Post\nItem,Price,,Land,Fee\nTea,4,,Malta,18\nRum,9,,Peru,20",
        "#Goods // Item,Price // Tea,4 // Rum,9 // #Post // Land,Fee // Malta,18 // Peru,20",
    ),
    "stacked beside another": (
        "In,,,Rates\nItem,Sum,,Land,Fee\nPay,4,,Malta,18\n,,,Peru,20\nOut,,,Chad,7\nItem,Sum,,Cuba,9\nRent,3",
        "#In // Item,Sum // Pay,4 // #Out // Item,Sum // Rent,3 // #Rates // Land,Fee // Malta,18 // Peru,20 // "
        "Chad,7 // Cuba,9",
    ),
    "two sides that touch": (
        ",,,单位：元\n资产,期末数,负债,期末数\n现金,5,借款,3\n存货,7,应付账款,9",
        "#单位：元 // 资产,期末数 // 现金,5 // 存货,7 // 负债,期末数 // 借款,3 // 应付账款,9",
    ),
    "spacer columns": (
        "Item,,Plan,Actual,,Low,High\nTea,,1,2,,3,4\nRum,,5,6,,7,8",
        "Item,Plan,Actual,Low,High // Tea,1,2,3,4 // Rum,5,6,7,8",
    ),
    "groups of rows": (
        "City,Staff\n\nEurope\nOslo,1\nRome,2\n\nAsia\nXian,3\nTotal,6",
        "City,Staff // Europe / Oslo,1 // Europe / Rome,2 // Asia / Xian,3 // Total,6",
    ),
    "a row with no values": ("Item,Price\nLamp,\nTea,4", "Item,Price // Lamp, // Tea,4"),
    "a pivot table": (
        "Land,Half,Sum\nPeru,H1,1\n,H2,2\nChad,H1,3\n,H2,4",
        "Land,Half,Sum // Peru,H1,1 // Peru,H2,2 // Chad,H1,3 // Chad,H2,4",
    ),
    "a form": ("Loan,$300\nRate,8.9%\nOwner,Ada", "- Loan: $300 // - Rate: 8.9% // - Owner: Ada"),
    "totals above the header": (
        "Due,,$70\nName,Note,Sum,Tax\nAda,late,30,3\nBo,new,40,4",
        "#Due $70 // Name,Note,Sum,Tax // Ada,late,30,3 // Bo,new,40,4",
    ),
}


@pytest.mark.parametrize(("grid", "expected"), GRIDS.values(), ids=GRIDS)
def test_each_value_of_a_grid_keeps_its_label_column_name_and_title(read, grid, expected):
    assert tables(read("a.csv", grid)) == expected


PAGES = {
    "rowspan": (
        "<tr><th>Boat<th>To<th>Fare<tr><td rowspan=2>Night<td>Holm<td>25<tr><td>Skerry<td>31",
        "Boat,To,Fare // Night,Holm,25 // Night,Skerry,31",
    ),
    "two header rows": (
        "<tr><th rowspan=2>Boat<th colspan=2>Fare<tr><th>Adult<th>Child<tr><td>Day<td colspan=2>free",
        "Boat,Fare Adult,Fare Child // Day,free,free",
    ),
    "groups": (
        "<tr><th>City<th>Staff<tr><td colspan=2>Europe:<tr><td>Oslo<td>1<tr><td colspan=2>As of May.",
        "City,Staff // Europe / Oslo,1 // As of May.",
    ),
    "struck cell": (
        "<tr><th>Item<th>Old<th>New<tr><td>Tea<td style='text-decoration: line-through'>5<td>4",
        "Item,Old,New // Tea,,4",
    ),
    "labels at the left": ("<tr><th>Name<td>Ada<tr><th>Role<td>Cook", "- Name: Ada // - Role: Cook"),
    "a form of four columns": (
        "<tr><td>姓名<td>张三<td>部门<td>财务部<tr><td>事由<td colspan=3>开会",
        "- 姓名: 张三 // - 部门: 财务部 // - 事由: 开会",
    ),
    "a form that starts with a long value": (
        "<tr><td>Firm<td colspan=3>Acme<tr><td>Town<td>Oslo<td>Land<td>Norway",
        "- Firm: Acme // - Town: Oslo // - Land: Norway",
    ),
    "rows typed into one": (
        "<tr><th>Item<th>2024<tr><td>Pay<br>Tax<td>€<br>900<br>120",
        "Item,2024 € // Pay,900 // Tax,120",
    ),
    "a layout": (
        "<tr><td>Menu<td>Hello<tr><td>Help<td><table><tr><th>a<th>b<tr><td>x<td>1</table>",
        "Menu // Hello // Help // a,b // x,1",
    ),
}


@pytest.mark.parametrize("name", ["a.html", "a.md"])
@pytest.mark.parametrize(("rows", "expected"), PAGES.values(), ids=PAGES)
def test_each_value_of_a_table_with_merged_cells_keeps_its_label_and_column_name(read, name, rows, expected):
    assert tables(read(name, f"Hi.\n<table>{rows}</table>")) == f"Hi. // {expected}"


def test_a_caption_is_repeated_with_the_header(read):
    chunks = read("a.md", "# A\nFares in 2024, EUR\n\n|to|fare|\n|-|-|\n" + "|Holm|4|\n" * 90).chunks
    assert len(chunks) > 1
    assert all(chunk.body.startswith("Fares in 2024, EUR\n\n| to | fare |\n") for chunk in chunks)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id," + "name " * 2000 + "\n" + "a,b\n" * 1000),
        ("a.csv", "name " * 2000 + ",,\n,x,y\n" + "a,1,2\n" * 1000),
        ("a.html", "<table><tr><th>a<th>b<tr><td>x<td rowspan=999>" + "word " * 2000 + "<tr><td>y" * 500),
    ],
    ids=["header", "group", "merged"],
)
def test_what_is_repeated_for_each_row_has_a_bound(read, name, text):
    chunks = read(name, text).chunks
    assert sum(len(chunk.text) for chunk in chunks) < 25 * len(text)
    assert sum(chunk.text.count("name") + chunk.text.count("word") for chunk in chunks) >= 2000


def test_a_table_that_spans_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("ingest.readers.limits.MAX_CELLS", 5000)
    assert "too large a table" in read("a.html", "<table>" + "<tr><td colspan=999>a" * 9).reason


@pytest.mark.parametrize("name", ["a.csv", "a.html"])
def test_no_cell_of_any_grid_is_lost(read, name):
    rng = random.Random(0)
    for _ in range(400):
        numbers, width, blanks = iter(range(100, 999)), rng.randint(1, 7), rng.choice([1, 4, 12])
        shapes = ["w{}x", "w{}x", "{}.5", "w{}x:", "1{}-01-01", *[""] * blanks]
        grid = [[rng.choice(shapes).format(next(numbers)) for _ in range(width)] for _ in range(rng.randint(1, 12))]
        if name == "a.csv":
            text = "sep=,\n" + "\n".join(map(",".join, grid))
        else:
            spans = ["", "", "", " colspan=2", " rowspan=2"]
            cells = (["<tr>", *(f"<{rng.choice(['td', 'th'])}{rng.choice(spans)}>{c}" for c in row)] for row in grid)
            text = "<table>" + "".join(map("".join, cells))
        if wanted := set(re.findall(r"\d{3}", text)):
            assert wanted <= set(re.findall(r"\d{3}", " ".join(c.text for c in read(name, text, 900).chunks))), text
