"""The documents as a Model Context Protocol server."""
