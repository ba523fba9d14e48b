"""The rules that turn a Model into a Solution."""
