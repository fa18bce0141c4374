"""Chinese requests that no quotation meets, and words that tie a sentence to its neighbour."""

from rag_memory.text.chinese.questions import CLAUSE_NUMBER

_FILES = "(?:文档|文件|资料)"
_DIGEST = "(?:总结|概括|概述|归纳|汇总|对比|比较)"

LIST_THE_FILES = (
    rf"(?:请问)?(?:你|您)?(?:这里|这儿|知识库里?)?(?:现在|目前)?[都一]?共?(?:有|收录了|能看到)(?:哪些|什么|多少个?){_FILES}呢?"
    rf"|请?列出(?:所有|全部)?的?{_FILES}"
)
"""A whole message."""

# As nouns, the same words open ordinary questions: 总结报告什么时候交？
SUM_UP_OR_COMPARE = (
    rf"^请?(?:帮我|帮忙|给我)?(?:简单|简要)?{_DIGEST}(?!.{{0,60}}(?:什么|怎么|如何|哪|谁|几|多少))"
    rf"|{_DIGEST}一下"
)

DIFFERENCE = "有(?:什么|啥|何|哪些)(?:区别|不同|差别)|的(?:区别|差别)"
"""A document may state a difference itself."""

READ_A_CLAUSE = (
    rf"(?:请问)?(?P<document>.{{0,30}}?)[的中里]?(?P<number>{CLAUSE_NUMBER})"
    "(?:的?(?:内容|规定)?是(?:什么|啥)|(?:说|讲|写|规定)[了的]?是?(?:什么|啥)|是?怎么(?:说|写|规定)的?)(?:内容)?"
)
"""A whole message."""

LEANS_ON_PREVIOUS = "这|该|此|因此|所以"
QUALIFIES_PREVIOUS = "但|不过|然而|除非|否则"
