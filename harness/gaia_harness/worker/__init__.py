"""What runs in the process of a candidate or of the baseline."""
