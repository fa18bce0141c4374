from ingest.command import main
from rag_memory.cli import run

run(main)
