"""The compiled code that every crowd shares: looking up scripts, and running them.

`native` compiles these functions, whose annotations are their signatures. Run as Python they do
nothing useful. A function that is called by its address takes an agent and one number.

A *record* in `agent.scripts` starts with its status. An ASK is a question whose answer depends on
the configuration in one column. A READY is a change, and has the words that are listed below.
"""

from typing import Any

from numpy import float64, int8, int64, uint8, uint16, uint32, uint64

from aikit.common.streams import GAMMA, mix
from aikit.crowd.storage.table import DETAILS, MAX_DETAILS, MAX_REPORTED, AgentRef

# The results of compiled functions. One below LOGGED encodes a Cause that is yet to be logged.
NOTHING, CHANGED, LOGGED = 0, 1, -1

# The status of a record. THERE means that the target is active already. One below 0 is the Cause
# that makes the change impossible.
REFUSED, READY, THERE, ASK = range(4)
# The words of a READY record: the range of its machine's node indices, and its three scripts, for
# which 0 means none.
FIRST, END, VETOES, COOLDOWN, BODY = range(1, 6)

# A script is a list of instructions, each of an operation and seven numbers. Columns go by number.
# The processor mispredicts at most instructions, so the common ones do several things at once.
STRIDE = 8  # the words of one instruction
STOP = 0
SETTLE = 1  # a lane's two columns, their values, `previous`, its value, the width of a node's index
STAMP = 2  # three columns, which get the time
FLIP = 3  # three pairs of columns; the first of each gets the time minus the second
STORE = 4  # column, width, value
SWAP = 5  # column, width, other column
FETCH = 6  # column, width, the word that has the value
ACT = 7  # the word that has a function, its argument
CHECK = 8  # like ACT, but the script ends unless the function gives NOTHING
VISIT = 9  # question: runs the script of a region
MARK = 10  # first, end: the machine that changes

SPREAD = 0x2545F4914F6CDD1D  # an odd number that scatters the keys of the hash table
LOG_WORDS = 2 + MAX_DETAILS


def items(address: int, dtype: object) -> Any:
    """View the memory at an address as an array. `native` implements this and the next three."""


def call(agent: AgentRef, address: int, number: int) -> Any:
    """Call a compiled function by its address."""


def at_row(agent: AgentRef, row: int) -> Any:
    """Return the agent in another row of the same crowd."""


def mul_overflows(left: int, right: int) -> Any:
    """Whether `left * right` does not fit in 64 bits."""


def draw(agent: AgentRef) -> float:
    counter: Any = uint64(agent.stream) + uint64(GAMMA)
    agent.stream = counter
    return float64(mix(counter) >> 11) * 2.0**-53


def integer_power(base: int, exponent: int) -> int:
    """Raise to a power exactly. Numba's `**` goes through floats for a large exponent."""
    result = 1
    while exponent:
        result *= base if exponent & 1 else 1
        base *= base
        exponent >>= 1
    return result


def pow_overflows(base: int, exponent: int) -> bool:
    result = 1
    for _ in range(min(exponent, 64)):  # by then, only the powers of 0, 1 and -1 still fit
        if mul_overflows(result, base):
            return True
        result *= base
    return False


def shuffle(agent: AgentRef, counter: int) -> int:
    """Fill `agent.rows` with the order that `streams.shuffled` gives for this counter."""
    state: Any = uint64(counter)
    for row in range(agent.count):
        state += uint64(GAMMA)
        other = int64(float64(mix(state) >> 11) * 2.0**-53 * (row + 1))
        agent.rows[row] = agent.rows[other]
        agent.rows[other] = row
    return NOTHING


def log(agent: AgentRef, cause: int) -> int:
    if agent.failures < MAX_REPORTED:
        first = agent.failures * LOG_WORDS
        agent.failed[first] = agent.row
        agent.failed[first + 1] = cause
        for index in range(MAX_DETAILS):
            agent.failed[first + 2 + index] = agent.words[DETAILS + index]
    agent.failures += 1
    return LOGGED


def reached(agent: AgentRef, first: int, end: int) -> bool:
    """Whether the nodes from `first` to `end` overlap a machine that has already changed."""
    for index in range(agent.changes):
        if agent.changed[2 * index] < end and first < agent.changed[2 * index + 1]:
            return True
    return False


def look_up(agent: AgentRef, record: int) -> int:
    """Return the record that answers a question for this agent, planning it on a miss."""
    while agent.scripts[record] == ASK:
        column = agent.directory[agent.scripts[record + 1]]
        key = record << 32 | int64(items(column, uint32)[agent.row])
        slot = int64(uint64(key) * uint64(SPREAD) >> 32) & agent.last_entry
        while agent.entries[2 * slot] != key and agent.entries[2 * slot] != 0:
            slot = slot + 1 & agent.last_entry
        if agent.entries[2 * slot] == key:
            record = agent.entries[2 * slot + 1]
        else:
            call(agent, agent.planner, record)
    return record


def put(address: int, row: int, width: int, value: int) -> None:
    if width == 1:
        items(address, uint8)[row] = uint8(value)
    elif width == 4:
        items(address, uint32)[row] = uint32(value)
    elif width == 8:
        items(address, int64)[row] = value
    else:
        items(address, uint16)[row] = uint16(value)


def take(address: int, row: int, width: int) -> int:
    """Read one item of a state's data, which is one byte wide or eight."""
    if width == 1:
        return int(int64(items(address, uint8)[row]))
    return int(items(address, int64)[row])


def run(agent: AgentRef, instruction: int) -> int:
    """Run a script. Whatever its hooks raise, it runs to its end, and logs the first failure.

    Each instruction loads before it stores, since a load after a store may have to wait for it.
    """
    row, now = agent.row, agent.now
    outcome = int(CHANGED)
    depth = 0
    while True:
        words, at = items(agent.scripts_at + 8 * instruction, int64), agent.directory
        operation, a, b, c = words[0], words[1], words[2], words[3]
        instruction += STRIDE
        if operation == STAMP:
            x, y, z = items(at[a], float64), items(at[b], float64), items(at[c], float64)
            x[row] = y[row] = z[row] = now
        elif operation == FLIP:
            x, y, z = items(at[a], float64), items(at[c], float64), items(at[words[5]], float64)
            x[row], y[row], z[row] = (
                now - items(at[b], float64)[row],
                now - items(at[words[4]], float64)[row],
                now - items(at[words[6]], float64)[row],
            )
        elif operation == SETTLE:
            leaves, previous, width = at[b], at[words[5]], words[7]
            leaf, old, following = words[4], words[6], words[STRIDE]
            items(at[a], uint32)[row] = uint32(c)
            put(leaves, row, width, leaf)
            put(previous, row, width, old)
            if following == STOP and depth == 0:
                return outcome
        elif operation == STORE:
            put(at[a], row, b, c)
        elif operation == STOP:
            if depth == 0:
                return outcome
            depth -= 1
            instruction = agent.stack[depth]
        elif operation == ACT:
            result = call(agent, agent.words[a], b)
            if result < 0 and outcome != LOGGED:
                outcome = call(agent, agent.log, result)
        elif operation == CHECK:
            result = call(agent, agent.words[a], b)
            if result != NOTHING:
                return result if result < 0 else NOTHING
        elif operation == SWAP:
            first, second = take(at[a], row, b), take(at[c], row, b)
            put(at[a], row, b, second)
            put(at[c], row, b, first)
        elif operation == FETCH:
            put(at[a], row, b, agent.words[c])
        elif operation == VISIT:
            agent.stack[depth] = instruction
            depth += 1
            record = call(agent, agent.look_up, a)
            instruction = agent.scripts[record + BODY]
        else:
            agent.changed[2 * agent.changes] = a
            agent.changed[2 * agent.changes + 1] = b
            agent.changes += 1


def attempt(agent: AgentRef, move: int) -> int:
    """Apply a move unless it is refused."""
    record = look_up(agent, move)
    status = agent.scripts[record]
    if status != READY:
        return status if status < 0 else NOTHING
    if agent.scripts[record + VETOES]:
        result: int = call(agent, agent.run, agent.scripts[record + VETOES])
        if result != CHANGED:
            return result
    return run(agent, agent.scripts[record + BODY])


def is_there(agent: AgentRef, move: int) -> bool:
    record: int = call(agent, agent.look_up, move)
    return agent.scripts[record] == THERE


def choose(agent: AgentRef, move: int) -> int:
    """Keep a move for `apply_chosen`, unless it is refused."""
    record = call(agent, agent.look_up, move)
    status: int = agent.scripts[record]
    if status != READY:
        return status if status < 0 else NOTHING
    if agent.scripts[record + VETOES]:
        result: int = call(agent, agent.run, agent.scripts[record + VETOES])
        if result != CHANGED:
            return result
    agent.chosen[3 * agent.choices] = move
    agent.chosen[3 * agent.choices + 1] = agent.scripts[record + FIRST]
    agent.chosen[3 * agent.choices + 2] = agent.scripts[record + END]
    agent.choices += 1
    return CHANGED


def apply_chosen(agent: AgentRef) -> int:
    """Apply the chosen moves. If one's machine contains another's, only the earlier applies."""
    for index in range(agent.choices):
        if reached(agent, agent.chosen[3 * index + 1], agent.chosen[3 * index + 2]):
            continue
        record = call(agent, agent.look_up, agent.chosen[3 * index])
        result: int = min(agent.scripts[record], READY) if agent.scripts[record] != THERE else 0
        # An earlier change may have started a cooldown that the two share.
        if result == READY and agent.scripts[record + COOLDOWN]:
            result = call(agent, agent.run, agent.scripts[record + COOLDOWN])
        if result == READY:
            result = call(agent, agent.run, agent.scripts[record + BODY])
        if result < 0:
            return result
    return CHANGED


def visit(agent: AgentRef, number: int) -> int:
    """Call `agent.task` for each of `agent.rows`."""
    for index in range(agent.visits):
        agent.now = items(agent.row_times, float64)[index]
        agent.changes = agent.choices = agent.reacted = 0
        each = at_row(agent, agent.rows[index])
        result = call(each, agent.task, number) or agent.reacted
        if result < LOGGED:
            call(each, agent.log, result)
        items(agent.results, int8)[index] = int8(max(result, LOGGED))
    return NOTHING
