"""The Markdown store: reading it tolerantly and writing it carefully."""
