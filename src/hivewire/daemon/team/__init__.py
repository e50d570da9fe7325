"""The daemon's work in the background for a team and for a collector of spans."""
