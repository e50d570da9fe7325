"""Paths, processes, terminals, and what differs between systems."""
