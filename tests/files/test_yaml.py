"""The YAML reader against ruamel's own loader."""

import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from aikit.files.formats.yaml import read_yaml
from aikit.files.problems import Problems, Unreadable

SCALARS = ["a", "on", "No", "12", "-3", "1.5", "1e3", "0x1F", "0o17", "true", "~", "null", "-.inf"]
KEYS = ["a", "b", "on", "'12'", "!!str 13", '"c d"', "'<<'", "!!str <<", '"true"']


def read(text):
    """The data, or the message with which the text is refused."""
    problems = Problems("a.yaml")
    try:
        data = read_yaml(text, problems)
    except Unreadable as last:
        return str(problems.error(last))
    return str(problems.error()) if problems else data


def read_by_ruamel(text):
    with warnings.catch_warnings(action="ignore"):  # it warns of an anchor that is used again
        return YAML(typ="safe", pure=True).load(text)


class Writer:
    """Writes a valid document, with anchors on any node, aliases in any place, and merges."""

    def __init__(self, random):
        self.random = random
        self.anchors = {}  # for each, what its node is: a key, "mapping", "other", or None if open

    def anchored(self, kind, write):
        if self.random.random() < 0.6:
            return write()
        name, mine = self.random.choice("wxyz"), [None]
        self.anchors[name] = mine
        text = write()
        mine[0] = kind
        return f"&{name} {text}"

    def aliases(self, wanted):
        return [f"*{name} " for name, [kind] in self.anchors.items() if kind and wanted(kind)]

    def node(self, depth, indent):
        """`indent` is None inside brackets."""
        pick = self.random.choice
        kind = pick(["scalar", "alias", "list", "mapping", "mapping"][: 5 if depth else 2])
        indent = pick([indent, indent, None])
        if kind == "alias" and self.aliases(bool):
            return pick(self.aliases(bool))
        if kind == "mapping":
            return self.anchored("mapping", lambda: self.mapping(depth - 1, indent))
        if kind == "list":
            return self.anchored("other", lambda: self.items(depth - 1, indent))
        form = pick(["{}", "{}", "'{}'", '"{}"', "!!str {}"])
        return self.anchored("other", lambda: form.format(pick(SCALARS)))

    def items(self, depth, indent):
        inner = None if indent is None else f"{indent}  "
        items = [self.node(depth, inner) for _ in range(self.random.randint(0, 3))]
        if indent is None or not items:
            return f"[{', '.join(items)}]"
        return "".join(f"\n{indent}- {item}" for item in items)

    def mapping(self, depth, indent):
        inner, pairs = None if indent is None else f"{indent}  ", []
        keys = self.random.sample([*KEYS, "<<", "<<"], self.random.randint(1, 4))
        if "'<<'" in keys:
            keys = [key for key in keys if key != "!!str <<"]
        for key in dict.fromkeys(keys):
            if key == "<<":
                found = self.aliases(lambda kind: kind == "mapping")
                merged = [*self.random.sample(found, len(found)), "{a: 0}"]
                pairs.append("<<: " + self.random.choice([merged[0], f"[{', '.join(merged)}]"]))
            else:
                same = self.aliases(key.__eq__)
                written = same[0] if same else self.anchored(key, key.__str__)
                pairs.append(f"{written}: {self.node(depth, inner)}")
        if indent is None:
            return f"{{{', '.join(pairs)}}}"
        return "".join(f"\n{indent}{pair}" for pair in pairs)


@given(st.randoms(use_true_random=True))
def test_a_generated_document_means_what_ruamel_says(random):
    text = Writer(random).mapping(3, "")
    # A repr also tells 1 from True, and shows the order of the keys.
    assert repr(read(text)) == repr(read_by_ruamel(text))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("a: !!str 12", {"a": "12"}),
        ("a: !!str", {"a": ""}),
        ("a: !!seq [!!map {}]", {"a": [{}]}),
        ("'<<': {a: 1}", {"<<": {"a": 1}}),
        ("!!merge <<: {a: 1}", {"a": 1}),
        ("&k a: 1\nb: *k", {"a": 1, "b": "a"}),
        ("a: &k b\n*k : 1", {"a": "b", "b": 1}),
        ("a: &x [&x 1]\nb: *x", {"a": [1], "b": 1}),
    ],
)
def test_tags_merge_keys_and_anchors(text, data):
    assert read(text) == read_by_ruamel(text) == data


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("[1_000, 0b1, 2024-01-02, =, <<]", ["1_000", "0b1", "2024-01-02", "=", "<<"]),
        ("{1: a, true: b, ~: c}", {"1": "a", "true": "b", "~": "c"}),
        ("%YAML 1.1\n---\n[on, 010]", ["on", 10]),
        ("---\n---\na: 1\n---\n", {"a": 1}),
    ],
)
def test_where_format_1_is_narrower_than_ruamel(text, data):
    assert read(text) == data


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a: 1\nb: !!str [1]", "line 2, b: 'tag:yaml.org,2002:str' is a YAML tag"),
        ("a: 1\n!own b: 1", "line 2: '!own' is a YAML tag"),
        ("&k a: 1\n*k : 2", "line 2, a: the key is given twice, first on line 1"),
        ("<<: {a: 1}\n<<: {b: 1}", "line 2, '<<': the key is given twice. Merge a list"),
        ("a: 1\n<<: [{}, 1]", "line 2, '<<': only a mapping can be merged"),
        ("a: &k [1]\n*k : 2", "line 2: a key is not plain text"),
        ("a: 1\n[b]: 2", "line 2: a key is not plain text"),
        ("a: 1\n---\na: 2", "line 3: a second document begins"),
    ],
)
def test_a_mistake_is_one_problem_on_its_line(text, problem):
    assert read(text).startswith(f"a.yaml has 1 problem\n  {problem}")
