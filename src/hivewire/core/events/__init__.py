"""What each event does to its agent, and how it is answered."""
