"""The `hivewire` command: one module per group of commands, loaded only when it is used."""
