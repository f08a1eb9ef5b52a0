"""The limits on a confined script's instructions, time and memory.

Lua calls a debug hook every `_STEP` instructions, which counts them. A function written in C is one
instruction however long it runs, so the library charges for its work too, and so does each value
that passes to Python. A few instructions can still be slow, such as joining two long strings. The
time limit is for those.

lupa's `max_memory` makes an allocation fail. If that happens while lupa itself is converting a
value, the process aborts or hangs. So a script is held to `MAX_MEMORY` by checks, one of which
comes before every passage into Python, and `max_memory` is far enough above that for any
conversion. It stops only what a script allocates between two checks.
"""

from aikit.files.problems import MAX_LEVELS

MAX_INSTRUCTIONS = 10_000_000
MAX_MEMORY = 16_000_000
MEMORY_CEILING = 4 * MAX_MEMORY

TOO_LARGE = (
    f"the script needs over {MAX_MEMORY // 1_000_000} MB of memory. Look for an endless loop or "
    "recursion, and keep large data in the context."
)
TOO_DEEP = f"a table contains itself, or is over {MAX_LEVELS} levels deep. Flatten it"
_SHORTEN = "Look for an endless loop, or move the work to Python."

_STEP = 100
_MAX_VALUES = 250  # lupa takes quadratic time over a call's arguments

LIMITS = f"""
local kit = ...
local contents, locate, thread_time = kit.contents, kit.locate, kit.thread_time
local sethook, time, next = debug.sethook, os.time, next

local left, second, began, reason, place
local allowed = {MAX_MEMORY}

local function halt() error(reason, 0) end

-- From here on every instruction raises, so neither pcall nor Python can carry the script on.
local function stop(why)
  if not reason then reason, place = why, locate() end
  sethook(halt, "", 1)
  halt()
end

local function charge(instructions)
  left = left - instructions
  if left < 0 then stop("the script ran over {MAX_INSTRUCTIONS:,} instructions. {_SHORTEN}") end
end

local function check_memory()
  if collectgarbage("count") * 1024 > allowed then
    collectgarbage()
    if collectgarbage("count") * 1024 > allowed then stop("{TOO_LARGE}") end
  end
end

-- The thread's own time leaves out a debugger's pause and other threads. It is slow to read, so it
-- is read only when the wall clock has moved on by a second.
local function check_time()
  local now = time()
  if now == second then return end
  second, began = now, began or thread_time()
  if thread_time() - began > 0.9 then stop("the script ran for over a second. {_SHORTEN}") end
end

local function count()
  charge({_STEP})
  check_memory()
  check_time()
end

-- Python copies a table or a string once for each place that holds it, which a small table can
-- make astronomical. So the copy is paid for before it is made.
local function weigh(value, level)
  local kind = type(value)
  if kind == "string" then
    left = left - #value // 2
  elseif kind == "table" then
    if level > {MAX_LEVELS} then error("{TOO_DEEP}.", 0) end
    for key, item in next, contents[value] or value do
      left = left - 20
      weigh(key, level + 1)
      weigh(item, level + 1)
    end
  end
end

local function check_count(values)
  if values > {_MAX_VALUES} then
    error("over {_MAX_VALUES} values pass to Python at once. Put them in a table.", 0)
  end
end

local function pay_for(...)
  local values = select("#", ...)
  check_count(values)
  for index = 1, values do weigh((select(index, ...)), 0) end
  charge(20)
  check_memory()
  return ...
end

function kit.begin()
  left, second, began, reason, place = {MAX_INSTRUCTIONS}, time(), nil, nil, nil
  sethook(count, "", {_STEP})
end

function kit.gate(python_function)
  return function(...) return python_function(pay_for(...)) end
end

function kit.allow(bytes) allowed = bytes end
function kit.limit_passed() return reason, place end
kit.charge, kit.pay_for, kit.check_count, kit.stop = charge, pay_for, check_count, stop
kit.stop_counting = sethook
"""
