"""A scripted model server and scripted agents. `hivewire demo` and the tests both use them."""
