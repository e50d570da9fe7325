"""The task queue: its records, its table of states, and who gets which task."""
