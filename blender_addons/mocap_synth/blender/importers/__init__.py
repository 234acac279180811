"""Character, material and background importers."""
