-- Stays on every module, and adds a row of its statistics at each interval and each event.
-- The items "every_s" and "keep" say how often, and how many rows.

if omega.event == "arrival" and omega.hops == 0 then
  for _, member in ipairs(omega.members()) do
    if member.name ~= omega.module then omega.send_me(member.name) end
  end
end

local path = omega.module .. "/statistics.csv"
local statistics = omega.statistics()
local rows = omega.get_item(path) or {}
rows.columns = {"unix_time", "event", "subject", table.unpack(statistics.columns)}

local row = statistics[1]
row.unix_time, row.event, row.subject = omega.now() // 0.001 / 1000, omega.event, omega.subject
rows[#rows + 1] = row
if #rows > tonumber(omega.get_item("keep")) then table.remove(rows, 1) end
omega.put_item(path, rows)

if omega.event == "arrival" or omega.event == "schedule" then
  omega.schedule(tonumber(omega.get_item("every_s")))
end
