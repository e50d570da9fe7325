"""A hive's part in a team, as far as it decides gates."""
