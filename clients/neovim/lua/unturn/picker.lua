-- Pick a turn or a session, and choose what to do with it.
local restore = require("unturn.restore")
local server = require("unturn.server")
local show = require("unturn.show")

local M = {}

--- Offer the entries of a listing, each under its own line of that.
local function pick(name, options, key, prompt, on_choice)
  server.execute(name, options, function(result)
    if not result.ok or #result[key] == 0 then
      return show.message(result.shown.line, result.shown.level)
    end
    local choices = {}
    for index, entry in ipairs(result[key]) do
      choices[index] = {
        (result.shown.lines[index + 1]:gsub("^  ", "")),
        function()
          on_choice(entry)
        end,
      }
    end
    show.choose(prompt, choices)
  end)
end

local function later(run, name, options)
  return function()
    run(name, options)
  end
end

function M.turn(where, session)
  local function offer(turn)
    local this = { directory = where, session = session, turn = turn.id }
    local choices = {}
    if turn.state ~= "undone" then
      table.insert(choices, { "Undo this turn", later(restore.run, "undo", this) })
    end
    if turn.state == "undone" or turn.state == "partial" then
      table.insert(choices, { "Redo this turn", later(restore.run, "redo", this) })
    end
    local rest = { directory = where, session = session, to = turn.id }
    table.insert(choices, { "Undo every later turn", later(restore.run, "undo", rest) })
    table.insert(choices, { "Fork here", later(show.ask, "fork", this) })
    show.choose("Turn " .. turn.id, choices)
  end
  local options = { directory = where, session = session, all = true, brief = true, limit = 100 }
  pick("log", options, "turns", "Turns", function(turn)
    show.ask("diff", { directory = where, turn = turn.id }, function()
      offer(turn)
    end)
  end)
end

function M.session(where)
  pick("sessions", { directory = where }, "sessions", "Sessions", function(session)
    local this = { directory = where, session = session.id }
    local drop = { { "Drop it for good", later(show.tell, "drop", this) } }
    show.choose("Session " .. vim.fn.strtrans(session.id), {
      { "Switch to it", later(show.tell, "switch", this) },
      { "Pick one of its turns", later(M.turn, where, session.id) },
      { "Read it", later(show.ask, "export", this) },
      { "Fork it", later(show.tell, "fork", this) },
      { "Drop it", later(show.choose, "Its turns can then no longer be undone.", drop) },
    })
  end)
end

return M
