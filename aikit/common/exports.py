"""Public classes report the package that exports them, so that the files behind it can move."""

import sys
from inspect import get_annotations
from typing import ForwardRef


def adopt_exports(package: str) -> None:
    """Make the package the `__module__` of each class in its `__all__`, for pickles and errors."""
    names = vars(sys.modules[package])
    for cls in (names[name] for name in names["__all__"] if isinstance(names[name], type)):
        annotations = get_annotations(cls)
        # `get_type_hints` would resolve string annotations in the new module, so pin the old one.
        texts = {
            name: ForwardRef(each, module=cls.__module__, is_class=True)
            for name, each in annotations.items()
            if isinstance(each, str)
        }
        if texts:
            cls.__annotations__ = annotations | texts
        cls.__module__ = package
