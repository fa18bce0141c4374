"""The Chinese forms that memory reads, and its replies. `memory/wording.py` says what each name means.

The forms are matched against simplified characters.
"""

import re

_POLITELY = "(?:请你?|麻烦你?|另外|还有|好的?|那|记住|记得|我?希望你|你(?:要|必须)?|[，,：: ]){0,5}"
_ACT = (
    "(?:回答|回复|答复|作答|回我|[叫喊]我|称呼|告诉我|给我|提醒我|[跟和对]我(?:说|讲|聊|交流)"
    "|解释|列出|附上|注明|标注|引用|给出|推荐|输出)"
)
_LASTING = "(?:以后|今后|往后|从现在(?:开始|起)|从今(?:天起|以后|往后)|每次|每当|总是|始终|一律|永远)"
_NOT = "(?:不要|别|不用|不必|无需|不需要|不许)"
_LANGUAGES = {
    "english": "英",
    "chinese": "中汉",
    "french": "法",
    "german": "德",
    "russian": "俄",
    "japanese": "日",
    "korean": "韩",
}
_LANGUAGE = "(?:[繁简]体(?:中文|字)?|.{1,3}[语文])"

REQUEST = re.compile(
    f"^{_POLITELY}{_LASTING}(?!我(?!问|提问|希望|想让你)|[他她]|.{{0,40}}会.{{0,40}}[吗？?]).{{0,40}}{_ACT}"
    f"|^{_POLITELY}{_LASTING}[，,都请也]{{0,3}}{_NOT}?再?(?:使?用|说|加|带)"
    f"|^{_POLITELY}(?:所有的?)?(?:回答|回复)(?:问题|我)?(?:的?时候?|都|一律|始终|总是|要|请|尽量)"
    f"|^{_POLITELY}(?:一直|都)用.{{1,20}}{_ACT}"
    f"|^我(?:更|比较)?(?:喜欢|偏好|希望).{{0,12}}(?:回答|回复)"
    f"|^{_POLITELY}(?:可以)?(?:叫我|称呼我为?)[^，,。去来]{{1,6}}[。！!]?$"
)
REQUEST_WHEN_ALONE = re.compile(f"^{_POLITELY}(?:还是)?(?:改?用|改成|换成){_LANGUAGE}{_ACT}(?:我|问题)?吧?[。！!]?$")
STOP = re.compile(f"^{_POLITELY}{_LASTING}?{_POLITELY}(?:{_NOT}|停止)")
CANCEL = re.compile(
    f"^{_POLITELY}(?:(?:取消|撤销|撤回|忽略|忘[掉记了]|清除).{{0,30}}(?:要求|指令|规则|偏好)|(?:现在|以后)?又?可以.{{1,20}}了)"
)
LAST_REQUEST = re.compile("要求|指令|偏好")
EVERY_REQUEST = re.compile("(?:所有|全部).{0,8}(?:要求|指令|偏好)")
NEGATION = re.compile(f"{_NOT}|停止|避免")
CONJUNCTION = re.compile("并|而且")
CONDITION = re.compile("我(?:问|提到)|如果|涉及")
REQUEST_FILLER = re.compile(
    f"{_LASTING}|{_NOT}|回答|回复|答复|作答|停止|取消|撤销|撤回|忽略|忘[掉记了]|清除|要求|指令|规则|偏好|所有|全部|之前|刚才|关于"
    "|现在|可以|麻烦|希望|喜欢|尽量|一点|一些|形式|格式|方式|问题|时候?|还是|改成|换成|使用|[请你我都再用改要的了吧来也又]"
)
STYLES = {
    **{("language", name): re.compile(f"[{short}][语文]") for name, short in _LANGUAGES.items()},
    ("language", "other"): re.compile("[繁简]体字?|粤语|(?:西班牙|葡萄牙|意大利|阿拉伯)[语文]"),
    ("layout", "bullets"): re.compile("要点列表|项目符号|要点|分点|列表|条列"),
    ("layout", "table"): re.compile("表格"),
    ("layout", "prose"): re.compile("段落|整段"),
    ("length", "short"): re.compile(r"简短|简洁|一句话|\d{1,4}个?字以?内"),
    ("length", "long"): re.compile("详细|详尽"),
    ("tone", "formal"): re.compile("正式"),
    ("tone", "casual"): re.compile("随意|口语化?"),
    ("emoji", "any"): re.compile("表情(?:符号)?"),
    ("name", "any"): re.compile("(?:[叫喊]我|称呼我)[^，,。]{1,8}"),
}
OTHERS_WORDS = re.compile("[以如]下|下面|这[段封篇条句]|写[道着]|[他她]说|翻译|润色|粘贴")
TEXT_ABOVE = re.compile("以上|上面|上述|这[段封篇]|(?:总结|翻译|润色)一下")

FORGET = re.compile(
    f"^{_POLITELY}(?:帮我)?(?:忘掉|忘记(?=我|刚才|所有)|(?:删[除掉]|清除)(?=.{{0,30}}(?:记忆|我(?:说|提|告诉)))"
    "|把(?=.{1,30}(?:忘[掉记了]|从记忆)))"
)
MAY_FORGET = re.compile(f"^{_POLITELY}(?:帮我)?(?:忘[记了]|(?:删[除掉]|清除)(?=我的)|把(?=我的.{{1,30}}删))")
ABOUT_THE_CONVERSATION = re.compile(
    "还记得|你记得|记不记得|[我你咱]们?(?:刚才|刚刚|之前|上次|前面)都?[说问聊提]|(?:[我你]|咱)们?.{0,8}(?:说|提|问|聊|谈|讨论|推荐|建议)(?:过|了|到|的)"
)
ABOUT_AN_ANSWER = re.compile("你.{0,8}(?:说|推荐|建议|回答|给)")
TALK_WORDS = re.compile(
    "还?记得|记忆|刚才|刚刚|之前|前面|为什么|什么|哪些|多少|问题|内容|关于|(?:讨论|[说提问聊谈])[过到]?|忘[掉记]|删[除掉]|从|[我你咱们吗了的是把吧些都]"
)
FIRST_PERSON = re.compile("我")
OWN = re.compile("^(?!.{0,100}(?:怎么|怎样|如何|可以|应该|能|多少天|几天)).{0,100}我")
POSSESSION = re.compile("我的(?:[^的]{1,6}的)?+([^是叫在有？?]{1,6})")
OTHER_PERSON = re.compile("^我们?的?([爸妈哥姐弟妹]|父母|儿子|女儿|老[公婆板]|妻子|丈夫|朋友|同事|邻居|经理|客户)")
YES_OR_NO = re.compile("吗|是否|是不是|有没有")
BELIEF = re.compile("我(?:觉得|认为|以为|猜|听说)")
PREFERENCE = re.compile("我(?:更|比较|不|最)?(?:喜欢|偏好|倾向|讨厌|习惯)")
CHANGE = re.compile("搬|[改换变调][成到为了]|现在|如今|不再|其实|更正|推迟|提前|新的?|离职|跳槽")
WISH = re.compile("我们?(?:需要|想要?|要|打算|得)")

LAST_SESSION = re.compile("上一?[次回]")
_NUMBER = r"\d\d?|[一二三]?十[一二三四五六七八九]?|[一二两三四五六七八九]"
TIMES = (
    re.compile(f"(?P<month>{_NUMBER})月"),
    re.compile("(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])"),
    re.compile(rf"(?P<back>{_NUMBER})个?(?P<unit>天|周|星期|月|年)[之以]?前"),
    re.compile("(?P<back>上上|[上本这今去])个?(?P<unit>周|星期|月|年)"),
    re.compile("(?P<back>前天|昨|今)(?:(?<=天)|[天晚早])"),
)
_DIGITS = ("", *"一二三四五六七八九")
DATE_WORDS = {
    **{
        tens + digit: 10 * t + d for t, tens in enumerate(("", "十", "二十", "三十")) for d, digit in enumerate(_DIGITS)
    },
    **{"两": 2, "本": 0, "这": 0, "今": 0, "上": 1, "去": 1, "昨": 1, "上上": 2, "前天": 2, "日": 7, "天": 7},
}
UNITS = {"天": "day", "周": "week", "星期": "week", "月": "month", "年": "year"}

REPLIES = {
    "said": "来自我们的对话（{date}），你说过：“{said}”",
    "said before": "在那之前（{date}），你说过：“{said}”",
    "said since": "在那之后（{date}），你说过：“{said}”",
    "said then": "来自我们的对话，你说过：",
    "said nothing": "我没有那时的对话记录。",
    "request noted": "已记为长期要求。聊天模型会遵守它；没有模型时，我只能引用原文。",
    "request withdrawn": "这条长期要求不再适用。",
    "matches": "目前还没有删除任何内容。记忆中有这些相关消息：",
    "confirm": "要删除某条消息及其回答，请发送“/forget”和它的编号，例如：/forget {number}",
    "no match": "没有删除任何内容：记忆中没有找到相关消息。",
    "deleted": "已删除第 {numbers} 轮。",
    "no such turn": "没有删除任何内容：你没有第 {numbers} 轮对话。",
}
