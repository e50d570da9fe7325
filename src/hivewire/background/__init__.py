"""What a background agent runs in: a private tmux server, and a git worktree."""
