"""The hook command. It runs from a copy in the hive, on the bare interpreter, at every event."""
