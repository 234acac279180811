"""The render configuration: schema and loading."""
