"""Collect mail, deliver it, and wake its readers."""
