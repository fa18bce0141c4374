"""The systems that are compared. Each module has `index(folder, store)` and `Assistant(store, model, k)`.

An assistant has `search(task)`, which gives its passages' sources, and `stream(task)`, which gives answer pieces.
"""

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
