"""The daemon's part in the task queue."""
