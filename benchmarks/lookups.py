"""A generated set of what the public sets lack: look-alike files that only a name, a code or a date tells apart."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product

Lookup = tuple[str, str, str]
"""A file's path, its text, and a question that only it answers."""

COUNT = 25
"""Of each family of look-alikes."""


def english() -> Iterator[Lookup]:
    chance = random.Random("en")
    firms = [" ".join(parts) for parts in product(["Alder", "Birch", "Corran", "Dunmore", "Eskdale"], _TRADES)]
    for n, (firm, day) in enumerate(zip(firms, _days(chance), strict=True)):
        terms = f"Payment is due after {chance.randrange(10, 90)} days. Orders ship from dock {n}."
        yield f"suppliers/{firm}.md", f"## Terms\n\n{terms}", f"When is payment due to {firm}?"
        spelled = chance.choice([f"{day.day} {day:%B}", f"{day:%B} {day.day}, {day.year}", f"{day:%d.%m.%Y}"])
        finding = f"The inspection found a {chance.choice(['loose', 'worn', 'cracked'])} {chance.choice(_PARTS)}."
        yield f"checks/visit{n}.md", f"# Visit of {day}\n\n{finding}", f"What did the inspection find on {spelled}?"
        code = f"{chance.choice(['VX', 'VK'])}-{310 + n}"
        stock = f"Part {code} is a {chance.choice(_PARTS)}, and is kept on shelf {chance.randrange(40)}."
        yield f"stock/item{n}.md", stock, chance.choice([f"Where is {code} kept?", f"What is {code}?", code])
        year, service = 2021 + n // 5, ["water", "power", "gas", "waste", "parking"][n % 5]
        tariff = f"# Tariff for {service}\n\nThe standing charge is {chance.randrange(5, 60)} euros a quarter."
        asked = [f"What was the standing charge for {service} in {year}?", f"What does {year}/{service}.md say?"]
        yield f"tariffs/{year}/{service}.md", tariff, chance.choice(asked)


def chinese() -> Iterator[Lookup]:
    chance = random.Random("zh")
    firms = ["".join(parts) for parts in product(["华东", "金石", "远航", "青松", "宏达"], _TRADES_IN_CHINESE)]
    for n, (firm, day) in enumerate(zip(firms, _days(chance), strict=True)):
        terms = f"货款须在{chance.randrange(10, 90)}天内付清。货物从{n}号码头发出。"
        yield f"供应商/{firm}.md", f"## 条款\n\n{terms}", f"{firm}的货款多久要付清？"
        finding = (
            f"巡检发现{chance.choice(['阀门', '皮带', '轴承', '水泵'])}{chance.choice(['松动', '磨损', '开裂'])}。"
        )
        yield f"巡检/记录{n}.md", f"# {day} 巡检\n\n{finding}", f"{day.month}月{day.day}日的巡检发现了什么？"
        code = f"{chance.choice(['VX', 'VK'])}-{310 + n}"
        yield f"库存/零件{n}.md", f"零件 {code} 存放在第{chance.randrange(40)}号货架上。", f"{code}放在哪里？"


_TRADES = ["Metals", "Freight", "Timber", "Glass", "Paper"]
_TRADES_IN_CHINESE = ["五金", "物流", "木业", "玻璃", "纸业"]
_PARTS = ["valve", "belt", "bearing", "pump"]


def _days(chance: random.Random) -> list[date]:
    return [date(2024, 1, 1) + timedelta(days) for days in chance.sample(range(300), COUNT)]
