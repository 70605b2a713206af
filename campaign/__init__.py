"""What the steps of a flow do. Nothing here knows Prefect."""
