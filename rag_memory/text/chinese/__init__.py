"""What depends on Chinese wording."""
