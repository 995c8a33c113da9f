"""Answering questions from entries, history and Hindsight."""
