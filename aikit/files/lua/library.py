"""The list of what a confined script may use.

A function of Lua's that can run for long in C, where no instruction is counted, is written anew in
Lua or is charged for its work. `bridge` adds `pairs`, `ipairs`, `next`, `require` and `math.random`
to the list, and `freezing` adds the functions that see metatables.
"""

from aikit.files.lua.limits import TOO_LARGE

# Lua's message names what is missing, and these names get an explanation.
WITHHELD = (
    *("io", "os", "debug", "package", "coroutine", "load", "loadfile", "dofile"),
    *("collectgarbage", "warn", "dump", "randomseed"),
)

LIBRARY = f"""
local kit = ...
local charge, is_fatal = kit.charge, kit.gate(kit.is_fatal)
local tointeger = math.tointeger

local function only(library, names)
  local allowed = {{}}
  for name in string.gmatch(names, "%S+") do allowed[name] = library[name] end
  return allowed
end

local globals = only(_G, "_VERSION assert error rawequal select tonumber tostring type")
globals._G, kit.globals = globals, globals
globals.math = only(math, [[abs acos asin atan ceil cos deg exp floor fmod huge log max maxinteger
  min mininteger modf pi rad sin sqrt tan tointeger type ult]])
globals.string = only(string, "byte char format len lower pack packsize reverse sub unpack upper")
globals.table = only(table, "pack")
globals.utf8 = only(utf8, "char charpattern codepoint codes len offset")
globals.python = only(python, "args as_function enumerate iter iterex none")
getmetatable("").__index = globals.string

function globals.print(...)
  local texts = table.pack(...)
  for index = 1, texts.n do
    texts[index] = tostring(texts[index])
    charge(100 + 10 * #texts[index])
  end
  print(table.unpack(texts, 1, texts.n))
end

local function caught(ok, ...)
  if not ok then
    local problem = ...
    if problem == "not enough memory" then kit.stop("{TOO_LARGE}") end
    if type(problem) == "userdata" and is_fatal(problem) then error(problem, 0) end
    charge(100)
  end
  return ok, ...
end

function globals.pcall(...) return caught(pcall(...)) end

-- Lua's own xpcall may call the handler inside the debug hook, where nothing is counted.
function globals.xpcall(func, handler, ...)
  local function handled(ok, ...)
    if ok then return true, ... end
    return false, (select(2, caught(pcall(handler, (...)))))
  end
  return handled(caught(pcall(func, ...)))
end

function globals.string.rep(text, count, separator)
  if text == "" and (separator or "") == "" and tointeger(count + 0) then return "" end
  local result = string.rep(text, count, separator)
  charge(#result // 8)
  return result
end

local function move(source, first, last, start, target)
  target = target or source
  local shift = start - first
  if shift > 0 then
    for index = last, first, -1 do target[index + shift] = source[index] end
  else
    for index = first, last do target[index + shift] = source[index] end
  end
  return target
end
globals.table.move = move

-- A table with a few far keys, or with __len, can have a length of billions. Reading through a
-- metatable can be slow too, so that is done in Lua.
local function paid_range(list, first, last)
  first, last = first or 1, last or #list
  charge(10 * math.max(0, last + 0.0 - first))
  return debug.getmetatable(list) and move(list, first, last, first, {{}}) or list, first, last
end

function globals.table.concat(list, separator, first, last)
  list, first, last = paid_range(list, first, last)
  return table.concat(list, separator, first, last)
end

function globals.table.unpack(list, first, last)
  return table.unpack(paid_range(list, first, last))
end

local function position(given, size, name)
  local at = tointeger(tonumber(given) or 0.5)
  if at and at >= 1 and at <= size + 1 then return at end
  error("bad argument #2 to '" .. name .. "' (position out of bounds)", 0)
end

function globals.table.insert(list, ...)
  local size, count, at, item = #list, select("#", ...), ...
  if count == 1 then
    at, item = size + 1, at
  elseif count == 2 then
    at = position(at, size, "insert")
    move(list, at, size, at + 1)
  else
    error("wrong number of arguments to 'insert'", 0)
  end
  list[at] = item
end

function globals.table.remove(list, at)
  local size = #list
  at = (at == nil or at == size) and size or position(at, size, "remove")
  local item = list[at]
  move(list, at + 1, size, at)
  list[math.max(at, size)] = nil
  return item
end

local function is_less(a, b) return a < b end

-- This is a merge sort. Lua's own picks pivots by the clock, so its order of ties may vary.
function globals.table.sort(list, goes_before)
  goes_before = goes_before or is_less
  local size, width = #list, 1
  local runs, merged = move(list, 1, size, 1, {{}}), {{}}
  while width < size do
    for first = 1, size, 2 * width do
      local middle, last = first + width, math.min(first + 2 * width - 1, size)
      local left, right = first, middle
      for index = first, last do
        if right <= last and (left == middle or goes_before(runs[right], runs[left])) then
          merged[index], right = runs[right], right + 1
        else
          merged[index], left = runs[left], left + 1
        end
      end
    end
    runs, merged, width = merged, runs, 2 * width
  end
  move(runs, 1, size, 1, list)
end
"""
