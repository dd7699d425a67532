"""What the scores say about each group. To add a metric of the audit, see `catalogue.py`."""
