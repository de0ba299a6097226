"""Drawing a problem's inputs, and the values and sizes that they may take."""
