"""The shared vocabulary. Imports nothing here, so that `ps` and the shim stay quick to start."""
