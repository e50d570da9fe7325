"""The floor in a terminal. Like the page, it only shows what operations return, and calls them."""
