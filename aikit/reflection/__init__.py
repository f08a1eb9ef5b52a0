"""The one reader of classes, annotations and signatures.

| Module | Answers |
|---|---|
| `annotations` | what type an attribute, a parameter or a result is declared to have |
| `forms` | what a union, an alias or an old spelling of a type comes to |
| `typecheck` | whether a value or a type fits an annotation |
| `signatures` | how a function can be called |
| `fields` | what a class declares, and what its constructor takes |
| `layout` | where an instance keeps its data |
"""
