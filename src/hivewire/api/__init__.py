"""What the daemon can be asked: its operations, their results, and the client that calls them."""
