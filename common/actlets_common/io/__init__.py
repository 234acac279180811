"""File system operations."""
