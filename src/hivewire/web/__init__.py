"""The dashboard: its guards, its routes and, in static/, the page. It has no logic of its own."""
