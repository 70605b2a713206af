"""A tool server of our own in the ThinkingBox format, for tests."""
