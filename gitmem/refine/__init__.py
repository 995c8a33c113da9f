"""Review, compression, renaming and undo."""
