"""What a problem is, and one module for each format in which it can be written."""
