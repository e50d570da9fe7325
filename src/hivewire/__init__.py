"""The control plane for coding-agent CLIs. docs/architecture.md maps the packages."""

__version__ = "0.2.0"
