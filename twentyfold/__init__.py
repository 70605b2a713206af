"""Twentyfold grades AI agents on the records they leave behind."""

__version__ = "0.1.0"
