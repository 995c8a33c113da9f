"""One module for each event. Its `answer` returns the context to inject, if any."""
