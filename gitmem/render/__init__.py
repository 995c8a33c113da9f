"""Generated files: the graph, the routes and state.md."""
