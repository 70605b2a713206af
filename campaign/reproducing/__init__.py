"""`reproduce`: derive a published result again."""
