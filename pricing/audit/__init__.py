"""The pricing audit: where the money went, and how much the ranking owes to each assumption."""
