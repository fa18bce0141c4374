"""Hold a conversation about a folder of documents."""
