"""What a shell line would do, worked out from its text alone.

`syntax` splits a line into simple commands, and `arguments` splits a command into options and
operands. `launchers` finds the commands that a command runs, and `files` the files and URLs that
it uses. `script` puts these together.
"""
