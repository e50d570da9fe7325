"""An agent: its record, its states, its launch, and what it is told."""
