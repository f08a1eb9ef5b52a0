"""One entry of `rules`, which stands for one call of `go`, `limit` or the like."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from aikit.chart.definition import ANY
from aikit.common.clock import checked_duration
from aikit.conditions.durations import as_duration
from aikit.conditions.tree import always
from aikit.errors import DefinitionError
from aikit.files import tables
from aikit.files.arguments import convert
from aikit.files.catalog import Catalog
from aikit.files.expressions import Vocabulary
from aikit.files.fields import check_tokens
from aikit.files.keys import RULE_KEYS, VERBS
from aikit.files.members import Members
from aikit.files.problems import brief, suggestion
from aikit.files.syntax import Literal, parse
from aikit.files.tables import FileTable
from aikit.machine import Machine
from aikit.pool import Pool

# Stands for a target that could not be read, so that the rest of its rule is still checked.
UNREAD = object()


class RuleEntryReader:
    def __init__(
        self,
        catalog: Catalog[Any],
        params: Mapping[str, object],
        vocabulary: Vocabulary,
        members: Members,
    ) -> None:
        self._events, self._params = catalog._events, params
        self._vocabulary, self._members = vocabulary, members

    def add(self, machine: Machine[Any], table: FileTable) -> None:
        """Add as much of the rule as can be read, for the chart to check its states."""
        verb = self._verb(table)
        options = self._options(table)
        tokens = table.get("tokens", self._tokens)
        if verb is None:
            return
        if verb == "limit":
            member = table.get(verb, self._members.reference)
            if member and tokens is not None:
                machine.limit(member, tokens)
            return
        if verb == "claim":
            member, pool = table.get(verb, self._members.reference), table.get("pool", self._pool)
            if member and pool is not None:
                machine.claim(member, pool, where=options.get("where"), best=options.get("best"))
            return
        source = table.get("from" if verb in ("go", "push") else verb, self._sources)
        to: Any = UNREAD
        if verb in ("go", "push", "require"):
            found = table.get("via" if verb == "require" else verb, self._members.destination)
            to = UNREAD if found is None else found
        if source is None:
            return
        if verb == "require":
            machine.require(source, options.get("when", always), via=to)
            return
        needed, optional = VERBS[verb]
        options = {key: item for key, item in options.items() if key in (*needed, *optional)}
        if verb in ("go", "push"):
            options["to"] = to
        if verb not in ("react", "defer") or options.keys() >= set(needed):
            getattr(machine, verb)(source, **options)

    def _verb(self, table: FileTable) -> str | None:
        verbs = [verb for verb in VERBS if verb in table]
        if len(verbs) != 1:
            if table.allow(RULE_KEYS) and table.is_table:
                has = " and ".join(verbs) or "no verb"
                fix = f"Give it exactly one of {', '.join(VERBS)}."
                table.problems.add(table.path, f"the rule has {has}. {fix}")
            return None
        verb = verbs[0]
        needed, optional = VERBS[verb]
        if table.allow((verb, *needed, *optional), partial(_misplaced, verb)):
            for key in (key for key in needed if key not in table):
                table.problems.add(table.path, f"`{verb}` needs `{key}`. Add it.")
        return verb

    def _options(self, table: FileTable) -> dict[str, Any]:
        options: dict[str, Any] = {
            "when": table.get("when", lambda given: self._vocabulary.condition(_tree(given))),
            "where": table.get("where", self._function),
            "do": table.get("do", self._function),
            "make": table.get("make", self._function),
            "best": table.get("best", self._function),
            "priority": table.get("priority", lambda given: self._number(given, int)),
            "cooldown": table.get("cooldown", self._cooldown),
            "force": table.get("force", partial(convert, annotation=bool)),
            "clear": table.get("clear", partial(convert, annotation=bool)),
            "name": table.get("name", tables.text),
        }
        if "on" in table:
            # If its events cannot be read it stays an event rule, so that `where` is not blamed
            # too.
            events = table.each("on", self.event)
            options["on"] = events or ([object] if table.items("on") else [])
        return {key: item for key, item in options.items() if item is not None}

    def _sources(self, given: object) -> Any:
        if isinstance(given, list):
            return [self._sources(tables.text(item)) for item in given]
        reference = self._members.reference(given)
        return ANY if reference == "*" else reference

    def event(self, given: object) -> object:
        name = tables.text(given)
        if name not in self._events:
            fix = suggestion(name, self._events, "Add its class, or that string, to the catalog.")
            raise DefinitionError(f"the catalog has no event {brief(name)}.{fix}")
        return self._events[name]

    def _function(self, given: object) -> object:
        return self._vocabulary.function(_tree(given))

    def _tokens(self, given: object) -> Any:
        tokens = self._function(given)
        check_tokens(tokens)
        return tokens

    def _pool(self, given: object) -> Any:
        pool = self._function(given)
        check_tokens(pool, Pool)
        return pool

    def _cooldown(self, given: object) -> Any:
        is_number = not isinstance(given, str) or re.fullmatch(r"[\d\s.,+-]*", given)
        if not is_number and not isinstance(tree := _tree(given), Literal):
            return as_duration(self._vocabulary.amount(tree), "the cooldown")
        return checked_duration(self._number(given, float), "the cooldown")

    def _number(self, given: object, kind: type) -> Any:
        """Read a number, or the name of a parameter that is one."""
        if isinstance(given, str) and (name := tables.text(given)).isidentifier():
            if name not in self._params:
                fix = suggestion(name, self._params, "Give a number, or add it to `params`.")
                raise DefinitionError(f"there is no parameter {brief(name)}.{fix}")
            given = self._params[name]
        number = convert(given, kind)
        if isinstance(number, int) and abs(number) > 2**63:
            raise DefinitionError(f"{brief(number)} is too large. Give a smaller number.")
        return number


def _tree(given: object) -> Any:
    return parse(tables.text(given))


def _misplaced(verb: str, key: str) -> str:
    if key == "from":
        return f"Name the state with `{verb}` itself."
    return f"`{verb}` does not take it. Leave it out." if key in RULE_KEYS else ""
