"""Everything that outlives the daemon, in one SQLite file that only the daemon writes."""
