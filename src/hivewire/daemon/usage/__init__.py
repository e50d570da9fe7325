"""Collect usage from every source, and price it."""
