"""Rules such as `Bash(git push*)`, and the calls whose effects they match.

`target` works out a call's effects, and `matching` tries a set of rules on them, through
`commands` and `paths`. What they need to know of the disk comes through `disk.Disk`.
"""
