"""The MCP server by which gods and task workers reach the hive."""
