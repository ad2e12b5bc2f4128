-- Pick a turn, see its diff, and choose what to do with it.
local restore = require("unturn.restore")
local server = require("unturn.server")
local show = require("unturn.show")

local M = {}

function M.turn(where)
  local function offer(turn)
    local function act(name, options)
      return function()
        restore.run(name, vim.tbl_extend("force", options, { directory = where }))
      end
    end
    local choices = {}
    if turn.state ~= "undone" then
      table.insert(choices, { "Undo this turn", act("undo", { turn = turn.id }) })
    end
    if turn.state == "undone" or turn.state == "partial" then
      table.insert(choices, { "Redo this turn", act("redo", { turn = turn.id }) })
    end
    table.insert(choices, { "Undo every later turn", act("undo", { to = turn.id }) })
    show.choose("Turn " .. turn.id, choices)
  end
  server.execute(
    "log",
    { directory = where, all = true, brief = true, limit = 100 },
    function(result)
      if not result.ok or #result.turns == 0 then
        return show.message(result.shown.line, result.shown.level)
      end
      local choices = {}
      for index, turn in ipairs(result.turns) do
        choices[index] = {
          vim.trim(result.shown.lines[index + 1]),
          function()
            show.ask("diff", { directory = where, turn = turn.id }, function()
              offer(turn)
            end)
          end,
        }
      end
      show.choose("Turns", choices)
    end
  )
end

return M
