"""String patterns for a confined script.

Lua matches a pattern in C, where nothing can stop it, and a short pattern can take years. So each
search is first rehearsed in Lua: the same attempts in the same order, with every instruction
counted. If the rehearsal ends within the limit, Lua's own function is quick, and gives the result.
"""

PATTERNS = """
local kit = ...
local charge, allowed = kit.charge, kit.globals.string
local find, sub, huge = string.find, string.sub, math.huge

-- The last position of the character class that begins at `at`, such as a, %d or [^,].
local function class_end(pattern, at)
  local first = sub(pattern, at, at)
  if first == "%" then return at + 1 end
  if first ~= "[" then return at end
  at = at + (sub(pattern, at + 1, at + 1) == "^" and 2 or 1)
  repeat
    at = at + (sub(pattern, at, at) == "%" and 2 or 1)
  until at > #pattern or sub(pattern, at, at) == "]"
  return at
end

-- An item is the edge of a capture, a copy of one, or a `test` that Lua makes with no backtracking.
local function items_of(pattern, at)
  local items, captures, open = {}, {}, {}
  while at <= #pattern do
    local first, pair, last, item = sub(pattern, at, at), sub(pattern, at, at + 1), at, {}
    if first == "(" then
      item.capture, item.edge = {is_position = pair == "()"}, "start"
      captures[#captures + 1], open[#open + 1] = item.capture, item.capture
    elseif first == ")" then
      item.capture, item.edge = table.remove(open) or {}, "stop"
    elseif find(pair, "^%%%d") then
      item.copy, last = captures[tonumber(sub(pair, 2))] or {}, at + 1
    elseif pair == "%b" or pair == "%f" or pair == "$" then
      last = pair == "%b" and at + 3 or pair == "%f" and class_end(pattern, at + 2) or at
      item.test, item.is_long = "^" .. sub(pattern, at, last), pair == "%b"
    else
      last = class_end(pattern, at)
      item.test = first == "$" and "^%$" or "^" .. sub(pattern, at, last)
      if find(pattern, "^[-*+?]", last + 1) then
        last = last + 1
        item.repeats = sub(pattern, last, last)
      end
    end
    items[#items + 1], at = item, last + 1
  end
  return items
end

-- The position after a match of the items from `index` on, or nil if they do not match at `at`.
local function attempt(items, index, text, at)
  for following = index + 1, #items + 1 do
    local item = items[following - 1]
    local test, repeats, copy = item.test, item.repeats, item.copy
    if repeats == "-" then
      while true do
        local stop = attempt(items, following, text, at)
        if stop or not find(text, test, at) then return stop end
        at = at + 1
      end
    elseif repeats then
      local longest, most = at, repeats == "?" and at + 1 or huge
      while longest < most and find(text, test, longest) do longest = longest + 1 end
      for start = longest, repeats == "+" and at + 1 or at, -1 do
        local stop = attempt(items, following, text, start)
        if stop then return stop end
      end
      return nil
    elseif test then
      local _, last = find(text, test, at)
      if item.is_long then charge(((last or #text) - at + 1) // 100) end
      if not last then return nil end
      at = last + 1
    elseif copy then
      if copy.is_position or not copy.stop then return nil end
      local captured = sub(text, copy.start, copy.stop - 1)
      if sub(text, at, at + #captured - 1) ~= captured then return nil end
      at = at + #captured
    else
      item.capture[item.edge] = at
    end
  end
  return at
end

local function as_text(value)
  return type(value) == "number" and tostring(value) or type(value) == "string" and value
end

-- Search for up to `most` matches. Gives their number, and the position after the last.
local function rehearse(text, pattern, start, most, may_anchor)
  text, pattern, start = as_text(text), as_text(pattern), tonumber(start or 1)
  if not (text and pattern and start and most) then return 0 end  -- Lua will refuse these
  local is_anchored = may_anchor and sub(pattern, 1, 1) == "^"
  local items, count, previous = items_of(pattern, is_anchored and 2 or 1), 0, nil
  local at = math.max(1, start < 0 and #text + start + 1 or start)
  while at <= #text + 1 and count < most do
    local stop = attempt(items, 1, text, at)
    if stop and stop ~= previous then
      at, previous, count = stop, stop, count + 1
    else
      at = at + 1
    end
    if is_anchored then break end
  end
  return count, previous
end
kit.rehearse = rehearse

function allowed.find(text, pattern, start, is_plain)
  local long, short = as_text(text) or "", as_text(pattern) or ""
  if is_plain or not find(short, "[-^$*+?.([%%]") then
    charge(#long * #short // 1000)
  else
    rehearse(text, pattern, start, 1, true)
  end
  return find(text, pattern, start, is_plain)
end

function allowed.match(text, pattern, start)
  rehearse(text, pattern, start, 1, true)
  return string.match(text, pattern, start)
end

function allowed.gmatch(text, pattern, start)
  rehearse(text, pattern, start, huge, false)
  return kit.stateful(string.gmatch(text, pattern, start))
end

function allowed.gsub(text, pattern, replacement, most)
  local count = rehearse(text, pattern, 1, tonumber(most or huge), true)
  charge(count * #(as_text(replacement) or "") // 8)
  if type(replacement) == "table" then  -- its metatables could make each look-up slow
    local words = replacement
    replacement = function(word) return words[word] end
  end
  return string.gsub(text, pattern, replacement, most)
end
"""
