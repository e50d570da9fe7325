"""Watch, interrupt, suspend and end agents' processes."""
