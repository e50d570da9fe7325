"""Projects, worktrees, changes and merges. All of it blocks."""
