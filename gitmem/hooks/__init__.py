"""What runs at a commit."""
