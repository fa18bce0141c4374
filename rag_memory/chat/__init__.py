"""The terminal chat. It shows its prompt before LangChain is imported, so imports here must stay light."""
