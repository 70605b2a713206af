"""`nightly`: a campaign each night, published and held against earlier ones."""
