"""The daemon: the sockets, clocks and processes around the core."""
