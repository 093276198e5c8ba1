-- Runs before each call of a packet. It removes what reaches outside the sandbox, and replaces
-- what could loop inside Lua's C library, where no instruction is counted.

dofile, loadfile, load, collectgarbage, warn, string.dump = nil

local error, pcall, rawget, select, type = error, pcall, rawget, select, type
local concat, sort, rep, set_metatable = table.concat, table.sort, string.rep, setmetatable

-- Lua counts nothing in a finalizer, or in a handler of an error that the counting raised.
function setmetatable(object, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
    error("a packet may not use __gc", 2)
  end
  return set_metatable(object, metatable)
end

local function handle(handler, succeeded, ...)
  if succeeded then return true, ... end
  return false, handler((...))
end

function xpcall(body, handler, ...)
  return handle(handler, pcall(body, ...))
end

function string.rep(text, count, separator)
  if text == "" and (separator or "") == "" then return "" end
  return rep(text, count, separator)
end

local function move(from, first, last, at, to)
  to = to or from
  if at > first and to == from then
    for i = last - first, 0, -1 do to[at + i] = from[first + i] end
  else
    for i = 0, last - first do to[at + i] = from[first + i] end
  end
  return to
end
table.move = move

function table.insert(list, ...)
  local past, count = #list + 1, select("#", ...)
  if count == 1 then
    list[past] = ...
    return
  end
  local at, value = ...
  if count ~= 2 then error("wrong number of arguments to 'insert'", 2) end
  if at < 1 or at > past then error("bad argument #2 to 'insert' (position out of bounds)", 2) end
  move(list, at, past - 1, at + 1)
  list[at] = value
end

function table.remove(list, at)
  local last = #list
  at = at or last
  if at ~= last and (at < 1 or at > last + 1) then
    error("bad argument #2 to 'remove' (position out of bounds)", 2)
  end
  local value = list[at]
  move(list, at + 1, last, at)
  list[at > last and at or last] = nil
  return value
end

function table.concat(list, separator, first, last)
  first, last = first or 1, last or #list
  return concat(move(list, first, last, first, {}), separator, first, last)
end

function table.sort(list, precedes)
  sort(list, function(a, b)
    if precedes then return precedes(a, b) end
    return a < b
  end)
end
