-- Hands out the NAME=VALUE lines of the item "settings", and brings home how each module took them.
-- If there is an item "module", only that module takes them.

local me, only = omega.module, omega.get_item("module")

if (only or me) == me and not omega.item_ref(me) then
  local failures = {}
  for name, value in omega.get_item("settings"):gmatch("([^=\n]+)=([^\n]*)") do
    local succeeded, failure = pcall(omega.set, name, value)
    if not succeeded then failures[#failures + 1] = failure end
  end
  omega.put_item(me .. "/failures", table.concat(failures, "; "))
end

if me ~= omega.home then
  omega.send_me(omega.home)
  omega.remove_me()
elseif omega.event == "arrival" and omega.hops == 0 then
  for _, member in ipairs(omega.members()) do
    if member.name ~= me and (only or member.name) == member.name then
      omega.send_me(member.name)
    end
  end
end
