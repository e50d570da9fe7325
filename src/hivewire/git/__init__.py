"""Projects and worktrees."""
