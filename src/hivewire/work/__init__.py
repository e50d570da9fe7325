"""An agent's work in a repository: the team's file, a worktree's set-up, and merging."""
