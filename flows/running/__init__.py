"""`run`: the Prefect flow of a campaign, and the workers that play its trials."""
