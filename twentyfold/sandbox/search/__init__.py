"""Policy search for tool servers that expect Typesense."""
