"""The task queue outside the daemon: task files, `work`, and the report."""
