-- The :Unturn command.
local buffers = require("unturn.buffers")
local server = require("unturn.server")
local show = require("unturn.show")

local M = {}

local travel = "-n --to --path --line --force --markers --dry-run --session"
local flags = {
  undo = travel .. " --newest",
  redo = travel,
  ["undo-file"] = "--force --markers --dry-run",
  ["undo-hunk"] = "--force --markers --dry-run",
  turns = "",
  log = "--all --path --grep -n --session",
  diff = "--stat --session",
  status = "--session",
  blame = "",
  versions = "",
  trash = "",
  restore = "--from --force --dry-run",
  begin = "-m --agent --session",
  ["end"] = "--reply --session",
}
local takes_file = { blame = true, versions = true, restore = true }

local function current_file()
  return buffers.is_file(0) and vim.api.nvim_buf_get_name(0) or nil
end

local function directory()
  local file = current_file() or vim.b.unturn_directory and vim.b.unturn_directory .. "/."
  for folder in vim.fs.parents(file or "") do
    if file and vim.fn.isdirectory(folder) == 1 then
      return folder
    end
  end
  return vim.fn.getcwd()
end

local function look(name, options, after)
  server.execute(name, options, function(result)
    show.result(result)
    if vim.b.unturn_result then
      vim.b.unturn_directory = options.directory
    end
    if after and result.ok then
      after()
    end
  end)
end

local function choose(prompt, choices)
  local function label(choice)
    return choice[1]
  end
  vim.cmd.redraw()
  vim.ui.select(choices, { prompt = prompt, format_item = label }, function(choice)
    if choice then
      choice[2]()
    end
  end)
end

local function save(each)
  vim.api.nvim_buf_call(each, function()
    vim.cmd("silent update")
  end)
end

local function settle(name, options, result)
  local function retry(extra)
    return function()
      M.restore(name, vim.tbl_extend("force", options, extra))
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
        vim.tbl_map(save, unsaved)
        M.restore(name, options)
      end,
    })
  end
  if result.turns[1] then
    table.insert(choices, {
      "Show diff",
      function()
        look("diff", { directory = options.directory, turn = result.turns[1] })
      end,
    })
  end
  if markable and name ~= "restore" then
    table.insert(choices, { "Write conflict markers", retry({ markers = true }) })
  end
  table.insert(choices, { "Force", retry({ force = true, markers = false }) })
  choose(result.shown.line, choices)
end

--- Undo, redo or restore, with the options of the language server's command.
function M.restore(name, options)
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

local function pick_turn(where)
  local function offer(turn)
    local function act(name, options)
      return function()
        M.restore(name, vim.tbl_extend("force", options, { directory = where }))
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
    choose("Turn " .. turn.id, choices)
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
            look("diff", { directory = where, turn = turn.id }, function()
              offer(turn)
            end)
          end,
        }
      end
      choose("Turns", choices)
    end
  )
end

local function absolute(typed)
  return vim.fn.fnamemodify(typed == "%" and vim.fn.expand("%") or typed, ":p")
end

function M.run(words)
  local name, arguments = words[1] or "turns", vim.list_slice(words, 2)
  local file, options = current_file(), { directory = directory(), arguments = arguments }
  if not flags[name] then
    return show.message(("unturn: there is no command %s. See :help :Unturn"):format(name), "error")
  end
  for index, word in ipairs(arguments) do
    arguments[index] = arguments[index - 1] == "--path" and absolute(word) or word
  end
  if takes_file[name] and arguments[1] and not vim.startswith(arguments[1], "-") then
    arguments[1] = absolute(arguments[1])
  elseif takes_file[name] or vim.startswith(name, "undo-") then
    if not file then
      return show.message("unturn: this buffer has no file.", "error")
    end
    vim.list_extend(arguments, takes_file[name] and { file } or { "--newest", "--path", file })
  end

  if name == "turns" then
    pick_turn(options.directory)
  elseif name == "undo-hunk" then
    local function undo()
      M.restore("undo", vim.tbl_extend("force", options, { line = vim.fn.line(".") }))
    end
    if not vim.bo.modified then
      return undo()
    end
    local function save_and_undo()
      save(0)
      undo()
    end
    choose("This buffer has unsaved edits.", { { "Save and undo", save_and_undo } })
  elseif vim.tbl_contains({ "undo", "undo-file", "redo", "restore" }, name) then
    M.restore(name:match("^%a+"), options)
  elseif name == "begin" or name == "end" then
    server.execute(name, options, function(result)
      show.message(result.shown.line, result.shown.level)
    end)
  else
    look(name, options)
  end
end

function M.complete(lead, line, position)
  local words = vim.split(line:sub(1, position), "%s+")
  if #words > 2 and (words[#words - 1] == "--path" or takes_file[words[2]] and #words == 3) then
    return vim.fn.getcompletion(lead, "file")
  end
  local candidates = #words == 2 and vim.tbl_keys(flags)
    or vim.split(flags[words[2]] or "", " ", { trimempty = true })
  table.sort(candidates)
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates)
end

return M
