"""Caps on dollars, tokens and a plan's quota."""
