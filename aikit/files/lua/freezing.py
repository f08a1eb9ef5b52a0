"""Freezing all that a confined script's top level has made, so that no hook can change it.

All agents share it and no save holds it, so a hook that changed it would leak into other agents and
other worlds. Lua reports an assignment only to a key that is absent. So each table is emptied into
a hidden one, its `contents`, and a metatable reads from that and refuses to write. The functions
that look past metatables are given the contents instead. An assignment to a local cannot be
intercepted at all, so the locals are compared after each hook, and put back.
"""

FREEZING = """
local kit = ...
local globals, contents = kit.globals, kit.contents
local getupvalue, real_metatable = debug.getupvalue, debug.getmetatable
local owners, metatables, locals = {}, {}, {}

local SHARED = ", which all agents share and no save holds. Keep it in self, or in a new local."
local EVENTS = {}
for event in string.gmatch([[add sub mul div mod pow unm idiv band bor bxor shl shr bnot concat len
    eq lt le call close tostring name]], "%a+") do
  EVENTS[#EVENTS + 1] = "__" .. event
end

local function refuse(frozen, key)
  if rawequal(frozen, globals) then
    error("a hook assigns the global '" .. tostring(key) .. "'" .. SHARED, 0)
  end
  error("a hook changes a table from the top of the script" .. SHARED, 0)
end

local function length(frozen) return rawlen(contents[frozen]) end

-- The metatable whose fields Lua would read, had nothing been frozen.
function kit.metatable_of(value)
  if contents[value] then return contents[metatables[value]] end
  return real_metatable(value)
end

function globals.getmetatable(value)
  local metatable = type(value) == "table" and kit.metatable_of(value)
  if not metatable then return nil end
  local shown = rawget(metatable, "__metatable")
  if shown ~= nil then return shown end
  return owners[metatable] or metatable
end

function globals.setmetatable(value, metatable)
  if contents[value] then refuse() end
  metatable = contents[metatable] or metatable
  -- No instruction of a finalizer is counted, and both depend on when garbage is collected.
  local fields = type(metatable) == "table" and metatable or {}
  if rawget(fields, "__gc") ~= nil or rawget(fields, "__mode") then
    error("a confined script cannot use __gc or __mode. Leave it out.", 0)
  end
  return setmetatable(value, metatable)
end

function globals.rawget(value, key) return rawget(contents[value] or value, key) end
function globals.rawlen(value) return rawlen(contents[value] or value) end

function globals.rawset(value, key, item)
  if contents[value] then refuse(value, key) end
  return rawset(value, key, item)
end

-- An iterator changes with each call, in a place that cannot be compared.
local iterators = setmetatable({}, {__mode = "k"})
function kit.stateful(iterator)
  if not contents[globals] then iterators[iterator] = true end
  return iterator
end

-- Fill `contents`, `metatables` and `locals` with all that a hook can reach. Gives any problem.
local function survey()
  local waiting, seen = {}, {}
  local function reach(value)
    local kind = type(value)
    if (kind == "table" or kind == "function") and not seen[value] then
      waiting[#waiting + 1], seen[value] = value, true
    end
  end
  reach(globals)
  for _, module in next, kit.modules do reach(module) end
  while #waiting > 0 do
    local value = table.remove(waiting)
    if iterators[value] then return "all agents would share an iterator. Make it in a hook." end
    if type(value) == "table" then
      local copy = {}
      contents[value], owners[copy], metatables[value] = copy, value, real_metatable(value)
      reach(metatables[value])
      for key, item in next, value do
        copy[key] = item
        reach(key)
        reach(item)
      end
    elseif string.find(debug.getinfo(value, "S").source, "^=<script") then
      for index = 1, debug.getinfo(value, "u").nups do
        local id, name, item = debug.upvalueid(value, index), getupvalue(value, index)
        if not seen[id] then
          seen[id] = true
          locals[#locals + 1] = {func = value, index = index, name = name, item = item}
          reach(item)
        end
      end
    end
  end
end

function kit.freeze()
  local problem = survey()
  if problem then return problem end
  for frozen, copy in next, contents do
    local guard = {__index = copy, __newindex = refuse, __len = length}
    local own = contents[metatables[frozen]]
    if own then
      for _, event in ipairs(EVENTS) do guard[event] = rawget(own, event) or guard[event] end
      local inherited = rawget(own, "__index")
      local function inherit(_, key) return inherited(frozen, key) end
      setmetatable(copy, {__index = type(inherited) == "function" and inherit or inherited})
    end
    for key in next, copy do rawset(frozen, key, nil) end
    debug.setmetatable(frozen, guard)
  end
end

-- Put the locals back. Gives what the last call did wrong, with its place if that is known.
function kit.verdict()
  local problem, place = kit.limit_passed()
  local changed
  for index = 1, #locals do
    local kept = locals[index]
    local _, now = getupvalue(kept.func, kept.index)
    local was = kept.item
    if not rawequal(now, was) and (rawequal(now, now) or rawequal(was, was)) then
      debug.setupvalue(kept.func, kept.index, was)
      if not changed or kept.name < changed then changed = kept.name end
    end
  end
  if problem or not changed then return problem, place end
  return "a hook assigns '" .. changed .. "', a local from the top of the script" .. SHARED, nil
end
"""
