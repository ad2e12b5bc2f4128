-- The :Unturn command.
local buffers = require("unturn.buffers")
local picker = require("unturn.picker")
local restore = require("unturn.restore")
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
  sessions = "",
  new = "",
  switch = "",
  fork = "--title --session",
  drop = "--dry-run",
  export = "-o --format --all --session",
  share = "-o --all --session",
  import = "",
  gc = "",
}
local before_path = { ["--path"] = true, ["-o"] = true, ["--output"] = true, import = true }
local says_one_line = { begin = true, ["end"] = true, new = true, switch = true }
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
    arguments[index] = before_path[words[index]] and absolute(word) or word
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
    picker.turn(options.directory)
  elseif name == "sessions" or name == "switch" and #arguments == 0 then
    picker.session(options.directory)
  elseif name == "undo-hunk" then
    local function undo()
      restore.run("undo", vim.tbl_extend("force", options, { line = vim.fn.line(".") }))
    end
    if not vim.bo.modified then
      return undo()
    end
    local function save_and_undo()
      restore.save(0)
      undo()
    end
    show.choose("This buffer has unsaved edits.", { { "Save and undo", save_and_undo } })
  elseif vim.tbl_contains({ "undo", "undo-file", "redo", "restore" }, name) then
    restore.run(name:match("^%a+"), options)
  elseif says_one_line[name] then
    options.arguments = name == "new" and { "--", table.concat(arguments, " ") } or arguments
    show.tell(name, options)
  else
    show.ask(name, options)
  end
end

function M.complete(lead, line, position)
  local words = vim.split(line:sub(1, position), "%s+")
  if #words > 2 and (before_path[words[#words - 1]] or takes_file[words[2]] and #words == 3) then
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
