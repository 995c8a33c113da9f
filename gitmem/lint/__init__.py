"""Checking links and format."""
