"""`bind`: filling a context from providers, with live fields where a value is kept elsewhere."""
