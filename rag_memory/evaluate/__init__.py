"""Scores retrieval and memory on conversations that a user supplies."""
