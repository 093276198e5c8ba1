-- A support bundle. Each module adds a folder with its own name, and sends the packet home.
-- It holds no rows of users' tables, no text of queries and no keys of locks.

local me = omega.module

local views = {
  {"modules", "SELECT * FROM omega.modules"},
  {"elections", "SELECT * FROM omega.elections"},
  {"clocks", "SELECT * FROM omega.clocks"},
  {"packets", "SELECT * FROM omega.packets"},
  {"distributed_settings", "SELECT * FROM omega.distributed_settings"},
  {"queries", "SELECT query_id, module, state, started_at, duration_us, row_count, sqlstate "
    .. "FROM omega.queries"},
  {"checkpoints", "SELECT * FROM omega.checkpoints"},
  {"transactions", "SELECT * FROM omega.transactions"},
  {"fragments", "SELECT * FROM omega.fragments"},
}

-- A sick system answers slowly or not at all, and that is worth knowing too.
local function add_views()
  local deadline = omega.now() + 10
  for _, view in ipairs(views) do
    local path = me .. "/system/" .. view[1]
    local succeeded, failure = false, "skipped, since earlier views were slow"
    if omega.now() < deadline then
      succeeded, failure = pcall(function() omega.put_item(path .. ".csv", omega.sql(view[2])) end)
    end
    if not succeeded then omega.put_item(path .. ".error", failure .. "\n") end
  end
end

local function add_own_folder()
  local members = omega.members()
  omega.put_item(me .. "/members.csv", members)
  omega.put_item(me .. "/settings.csv", omega.settings())
  omega.put_item(me .. "/statistics.csv", omega.statistics())
  -- All the logs together must fit in one packet.
  omega.put_item(me .. "/module.log", omega.log():sub(-((8 << 20) // #members)))
end

if me ~= omega.home then
  add_own_folder()
  omega.send_me(omega.home)
  omega.remove_me()
elseif omega.event == "arrival" and omega.hops == 0 then
  -- It leaves first, while it is small.
  for _, member in ipairs(omega.members()) do
    if member.name ~= me then omega.send_me(member.name) end
  end
  omega.schedule(0)
elseif not omega.item_ref(me) then
  add_own_folder()
  add_views()
end
