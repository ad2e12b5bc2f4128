-- Undo, redo and restore, and the choices that a conflict leaves.
local buffers = require("unturn.buffers")
local server = require("unturn.server")
local show = require("unturn.show")

local M = {}

function M.save(each)
  vim.api.nvim_buf_call(each, function()
    vim.cmd("silent update")
  end)
end

local function settle(name, options, result)
  local function retry(extra)
    return function()
      M.run(name, vim.tbl_extend("force", options, extra))
    end
  end
  local unsaved, markable, choices = {}, true, {}
  for _, conflict in ipairs(result.conflicts) do
    markable = markable and #conflict.lines > 0
    if conflict.reason == "unsaved" then
      vim.list_extend(unsaved, buffers.of({ result.workspace .. "/" .. conflict.path }))
    end
  end
  if #unsaved > 0 then
    table.insert(choices, {
      "Save and " .. name,
      function()
        vim.tbl_map(M.save, unsaved)
        M.run(name, options)
      end,
    })
  end
  if result.turns[1] then
    table.insert(choices, {
      "Show diff",
      function()
        show.ask("diff", { directory = options.directory, turn = result.turns[1] })
      end,
    })
  end
  if markable and name ~= "restore" then
    table.insert(choices, { "Write conflict markers", retry({ markers = true }) })
  end
  table.insert(choices, { "Force", retry({ force = true, markers = false }) })
  show.choose(result.shown.line, choices)
end

--- Undo, redo or restore, with the options of the language server's command.
function M.run(name, options)
  server.execute(name, options, function(result)
    if not result.ok and result.error.code == "conflict" then
      settle(name, options, result)
    elseif not result.ok or vim.tbl_contains(options.arguments or {}, "--dry-run") then
      show.result(result)
    else
      show.message(result.shown.line, result.shown.level)
    end
  end)
end

return M
