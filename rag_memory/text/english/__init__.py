"""What depends on English wording."""
