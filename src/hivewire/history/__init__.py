"""Reading the logs that CLIs keep of their sessions. They are only ever read."""
