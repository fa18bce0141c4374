"""Chinese words that show the form of a message, and how Chinese writes dates. All are in simplified characters."""

FUNCTION_CHARACTERS = "的了吗呢啊吧呀嘛么是在有和与这那它他她我你您个哪什怎谁请"
"""Searched for only as part of a pair of characters."""

QUESTION_WORDS = (
    "为什么|什么时候|什么|怎么样|怎么|怎样|如何|多少钱|多少|多久|多长|哪里|哪些|哪儿|是否|可以|需要|知道|请问|一下"
)
"""Not searched for."""

GREETING = "你好|您好|嗨|哈喽|早上好|下午好|晚上好|在吗"
COURTESY = "谢谢|多谢|感谢|太好了|好的|好|明白|知道了|收到|再见|拜拜|嗯|哦"
FILLER = "你|您|了|啦|啊|呀|非常|的帮助"
ASKS = "什么|多少|怎么|怎样|如何|哪|谁|几|吗|呢|是否|为何|^请|介绍"
POINTS_BACK = r"它|他|她|这|那|该|其|此|上述|刚才|前者|后者|还有|呢\W*+$"
PRONOUN = "(?<!其)[它他她]们?|[这那](?:个|里|儿|些|边|种)|(?<!应)该"
SAME_AGAIN = r"(?:那么?)?(?P<topic>[^?？。，]{1,20})呢\W*+"
"""Asks the last question again, of something else."""

DIGITS = "〇一二三四五六七八九"
_NUMBER = rf"[\d{DIGITS}十]{{1,3}}"
CLAUSE_NUMBER = rf"第[\d{DIGITS}零十百千]{{1,8}}[条章节款]"
_YEAR = rf"(?P<year>[\d{DIGITS}]{{4}}) ?年 ?"
DATES = (rf"(?:{_YEAR})?(?P<month>{_NUMBER}) ?月 ?(?P<day>{_NUMBER}) ?[日号]", rf"{_YEAR}(?P<month>{_NUMBER}) ?月")
DATE_LABEL = "日期|生效|发布|更新|修订|施行|印发"
"""Introduces the date of the document itself."""
