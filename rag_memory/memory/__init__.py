"""Memory strategies: views over the turn log. `view.py` has the protocol for writing another."""

from rag_memory.memory.conversation import Conversation
from rag_memory.memory.upkeep import wait_for_upkeep
from rag_memory.memory.view import Note, Strategy, View

__all__ = ["Conversation", "Note", "Strategy", "View", "wait_for_upkeep"]
