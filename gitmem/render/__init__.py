"""Generated files: the graph, the routes, state.md, a change's brief and the site."""
