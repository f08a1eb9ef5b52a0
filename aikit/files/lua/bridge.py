"""The Lua that runs before every script, confined or trusted.

Each piece of Lua in this package is given one table, `kit`. It starts with the interpreter's Python
functions, and the pieces add their own. They keep what they use in locals, because a script may
replace the library's functions.
"""

# Lua shortens a long chunk name, so a file goes by a number, and its path is put in afterwards.
CHUNK = r"<script(\d+)>"

BASE = """
local kit = ...
local getinfo, match = debug.getinfo, string.match

-- A function is called without the metatable of Python objects, which is replaced later.
for name, callee in pairs(kit) do kit[name] = python.as_function(callee) end

-- The file and line of the innermost call that is the script's own.
function kit.locate()
  for level = 2, 200 do
    local frame = getinfo(level, "Sl")
    if not frame then return nil end
    local chunk = match(frame.source, "^=(<script%d+>)$")
    if chunk then return chunk .. ":" .. frame.currentline end
  end
end

function kit.place_of(func)
  local info = getinfo(func, "S")
  return info.short_src .. ":" .. info.linedefined
end

-- A confined script gets others in the place of these.
local function unchanged(...) return ... end
kit.begin, kit.charge, kit.check_count = unchanged, unchanged, unchanged
kit.gate, kit.pay_for, kit.stateful = unchanged, unchanged, unchanged
kit.contents, kit.metatable_of, kit.globals = {}, debug.getmetatable, _G
"""

OBJECTS = """
local kit = ...
local gate, contents, lupa = kit.gate, kit.contents, {}
for name, member in pairs(python) do lupa[name] = member end

-- lupa would convert values in its own way, and its attribute_filter does not see items or
-- results. So its handlers for Python objects are replaced.
local object = debug.getmetatable(python.none)
object.__index, object.__newindex = gate(kit.get), gate(kit.set)
object.__call, object.__tostring = gate(kit.call), gate(kit.show)
object.__eq = gate(kit.are_equal)

function python.as_function(callee) return function(...) return callee(...) end end

local items = gate(kit.items)
for _, name in ipairs({"iter", "iterex", "enumerate"}) do
  python[name] = function(iterable, ...)
    -- lupa's own function would advance any iterator that it is given, so a script never has it.
    local advance, iterator, first = lupa[name](items(iterable, name == "iterex"), ...)
    advance = gate(advance)
    return function(_, last) return advance(iterator, last) end, nil, first
  end
end

local args = gate(lupa.args)
function python.args(given)
  given = contents[given] or given
  kit.check_count(rawlen(given))
  return args(given)
end

-- A NumPy number is one of Lua's own numbers here, and still has its methods, such as item().
local scalar = {__index = gate(kit.attribute_of_scalar)}
debug.setmetatable(0, scalar)
debug.setmetatable(true, scalar)
"""

RUNNING = """
local kit, is_trusted = ...
local globals, locate, pay_for, begin = kit.globals, kit.locate, kit.pay_for, kit.begin
local error, load, pcall, tostring, type, xpcall = error, load, pcall, tostring, type, xpcall
local next, rawset, select = next, rawset, select

local place
local function note_place(problem)
  place = locate()
  return problem
end

local function finish(ok, ...)
  if ok then return true, ... end
  local problem, where = ..., place
  place = nil
  -- The text is made here, as a __tostring that Python called would run outside the limits.
  if type(problem) ~= "userdata" then
    local has_text, text = pcall(tostring, problem)
    problem = has_text and text or "an error that has no text"
  end
  return false, problem, where
end

-- A hook's first argument is self, which passes to Python with its results.
local function run(func, ...) return select(2, pay_for((...), func(...))) end

function kit.protected(is_outermost, func, ...)
  if is_outermost then begin() end
  return finish(xpcall(run, note_place, func, ...))
end

function kit.empty(items)
  for key in next, items do rawset(items, key, nil) end
end

local function compile(source, number)
  local chunk, problem = load(source, "=<script" .. number .. ">", "t", globals)
  return chunk or error(problem, 0)
end

function kit.run_source(source) compile(source, 0)() end

local read_module, own_require = kit.gate(kit.read_module), require
local modules, is_open = is_trusted and package.loaded or {}, {}
kit.modules = modules
for _, name in ipairs({"math", "string", "table", "utf8"}) do modules[name] = globals[name] end

function globals.require(name)
  if modules[name] ~= nil then return modules[name] end
  if is_open[name] then error("the module '" .. name .. "' requires itself. Break the loop.", 0) end
  local found = read_module(name)
  if not found then return own_require(name) end
  is_open[name] = true
  local _ <close> = setmetatable({}, {__close = function() is_open[name] = nil end})
  local value = compile(found[1], found[2])(name)
  if value ~= nil then modules[name] = value end
  if modules[name] == nil then modules[name] = true end
  return modules[name]
end
"""

REPEATABLE = """
local kit, is_trusted = ...
local globals, contents, charge = kit.globals, kit.contents, kit.charge
local error, rawequal, rawget, select, type, raw_next = error, rawequal, rawget, select, type, next
local move, sort, setlocale, tointeger = table.move, table.sort, os.setlocale, math.tointeger
local sorted, draw = kit.gate(kit.sorted), kit.gate(kit.draw)

-- The keys of a table in the one order. `extra` is a key to include though it has been removed.
local function keys_of(items, extra)
  local keys, loose, is_list, is_text = {}, {}, true, true
  local function add(key)
    local kind = type(key)
    local list = (kind == "table" or kind == "function" or kind == "thread") and loose or keys
    list[#list + 1] = key
    is_list, is_text = is_list and key == #keys, is_text and kind == "string"
    if kind == "string" then charge(#key) end
  end
  for key in raw_next, items do add(key) end
  if extra ~= nil and rawget(items, extra) == nil then add(extra) end
  if #loose > 1 and not is_trusted then
    error("tables and functions have no order as keys. Loop over a list of them instead.", 0)
  end
  -- Lua compares text by the locale, and so byte by byte only in the default one.
  if is_text and setlocale(nil, "collate") == "C" then
    sort(keys)
  elseif not is_list and #keys > 1 then
    keys = sorted(keys)
  end
  return move(loose, 1, #loose, #keys + 1, keys)
end

local function walker(items, start)
  items = contents[items] or items
  local keys, at = keys_of(items, start), 0
  if start ~= nil then
    repeat at = at + 1 until rawequal(keys[at], start) or at > #keys
  end
  return function()
    while at < #keys do
      at = at + 1
      local item = rawget(items, keys[at])
      if item ~= nil then return keys[at], item end
    end
    return nil
  end
end

local function check_table(items, name)
  local kind = type(items)
  if kind == "table" then return end
  local fix = kind == "userdata" and " Use python.iter for a Python object." or ""
  error("bad argument #1 to '" .. name .. "' (table expected, got " .. kind .. ")." .. fix, 0)
end

function globals.pairs(items)
  check_table(items, "pairs")
  local metatable = kit.metatable_of(items)
  local own = metatable and rawget(metatable, "__pairs")
  if own then return own(items) end
  return kit.stateful(walker(items)), items, nil
end

-- A loop with next goes on with the walker that gave its last key, so the keys are sorted once.
local walks = setmetatable({}, {__mode = "k"})
function globals.next(items, key)
  check_table(items, "next")
  local walk = walks[items]
  if key == nil or not walk or not rawequal(walk.key, key) then
    walk = {advance = walker(items, key)}
    walks[items] = walk
  end
  local found, item = walk.advance()
  walk.key = found
  if found == nil then return nil end
  return found, item
end

-- A None in a list is nil, where Lua would take the list to end. So it has no length
-- until each such gap is filled.
local gaps_of, own_ipairs, rawlen = setmetatable({}, {__mode = "k"}), ipairs, rawlen
local function checked_length(list)
  for _, gap in own_ipairs(gaps_of[list]) do
    if rawget(list, gap) == nil then
      error("item " .. gap .. " of a list is None, so Lua cannot tell its length. " ..
        "Use pairs, or keep false there.", 0)
    end
  end
  return rawlen(list)
end

function kit.note_gaps(list, gaps)
  gaps_of[list] = gaps
  setmetatable(list, {__len = checked_length})
end

function globals.ipairs(list)
  if gaps_of[list] then checked_length(list) end
  return own_ipairs(list)
end

local random, own_seed, has_own_seed = math.random, math.randomseed, false
if is_trusted then
  function math.randomseed(...)
    has_own_seed = true
    return own_seed(...)
  end
end

function globals.math.random(...)
  local count, low, high = select("#", ...), ...
  local own = random(...)  -- this also checks the arguments
  if has_own_seed then return own end
  if count == 0 then return draw() or own end
  low, high = tointeger(low + 0), high and tointeger(high + 0)
  if high then return draw(low, high) or own end
  if low == 0 then return draw(1 << 63, ~(1 << 63)) or own end
  return draw(1, low) or own
end
"""
