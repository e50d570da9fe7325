"""The core's state as the results and words that people see."""
