"""Machines as Mermaid and Graphviz diagrams."""
