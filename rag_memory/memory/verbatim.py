"""The strategies that show turns as they were said: buffer, window and tokens."""

from rag_memory.memory.conversation import Conversation
from rag_memory.memory.view import View, clipped, newest


class Window:
    def view(self, conversation: Conversation) -> View:
        turns = conversation.turns(last=conversation.settings.window)
        return View(clipped(turns, conversation.budget, conversation.count))


class Newest:
    """Both `buffer` and `tokens`, which differ only in their budget."""

    def view(self, conversation: Conversation) -> View:
        return View(newest(conversation.newest_first(), conversation.budget, conversation.count))
