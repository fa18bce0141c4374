"""The catalog is the truth about documents. Chroma and the keyword index follow it, and can be rebuilt from it."""
