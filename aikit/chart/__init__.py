"""A *chart* is a machine that has been checked and frozen: a tree of nodes, with their rules.

`definition` is what the user declared, `nodes` defines the parts of a chart, `build` makes one, and
`routes` plans what a change exits and enters.
"""
