"""Small named queries over the git command."""
