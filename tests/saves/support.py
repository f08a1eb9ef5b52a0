import json

from aikit.saves import save


def through_json(data):
    """As a file would bring it back. Sorted keys show that nothing depends on their order."""
    return json.loads(json.dumps(data, allow_nan=False, sort_keys=True))


def saved(subject, **options):
    return json.loads(json.dumps(save(subject, **options), allow_nan=False))
