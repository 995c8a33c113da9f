"""The Markdown store: its entries and records, the links between them, and its local state."""
