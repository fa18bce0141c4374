"""Scripts, sentences, search terms, and each language's wording."""
