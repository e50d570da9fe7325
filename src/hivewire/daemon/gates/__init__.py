"""The parts of gating that need the disk or must wait."""
