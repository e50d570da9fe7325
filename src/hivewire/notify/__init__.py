"""Telling the operator: on the desktop, and through Apprise."""
