"""The sidecar for CLIs without hooks: a loopback proxy that reads their model traffic.

It is a plain client of the hook socket and holds no policy: it asks, and `{}` means go on.
`framing`, `tap`, `conversation`, `notes` and `dialects` do no I/O.
"""
