"""Preparing a CLI's process so that it starts on the wire."""
