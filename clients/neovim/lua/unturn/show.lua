-- Messages, and a window for longer results.
local M = {}

local levels = { info = "INFO", warning = "WARN", error = "ERROR" }

function M.message(text, level)
  -- Good news is not worth a "Press ENTER".
  if level == "info" and vim.fn.strdisplaywidth(text) > vim.v.echospace then
    text = vim.fn.strcharpart(text, 0, vim.v.echospace - 1) .. "…"
  end
  vim.notify(text, vim.log.levels[levels[level]])
end

--- Each result takes the place of the one before.
function M.window(lines, filetype)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  local window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(each)
    return vim.b[vim.api.nvim_win_get_buf(each)].unturn_result
  end)
  if window then
    vim.api.nvim_set_current_win(window)
  else
    vim.cmd("botright split")
  end
  vim.api.nvim_win_set_buf(0, buffer)
  vim.api.nvim_win_set_height(0, math.min(#lines + 1, math.floor(vim.o.lines / 2)))
  vim.b[buffer].unturn_result = true
  vim.bo[buffer].bufhidden, vim.bo[buffer].modifiable = "wipe", false
  vim.bo[buffer].filetype = filetype
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, nowait = true })
end

function M.result(result)
  if not result.ok then
    M.message(table.concat(result.shown.lines, "\n"), result.shown.level)
  elseif result.patch and result.patch ~= "" then
    M.window(vim.split(result.patch, "\n", { trimempty = true }), "diff")
  elseif result.content then
    local filetypes = { md = "markdown", json = "json", html = "html" }
    M.window(vim.split(result.content, "\n", { trimempty = true }), filetypes[result.format])
  else
    M.window(result.shown.lines, "unturn")
  end
end

--- Run a command, and say in one line how it went.
function M.tell(name, options)
  require("unturn.server").execute(name, options, function(result)
    M.message(result.shown.line, result.shown.level)
  end)
end

--- Run a command that restores no file, and show its result.
function M.ask(name, options, after)
  require("unturn.server").execute(name, options, function(result)
    M.result(result)
    if vim.b.unturn_result then
      vim.b.unturn_directory = options.directory
    end
    if after and result.ok then
      after()
    end
  end)
end

--- Each choice is a label and a function.
function M.choose(prompt, choices)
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

return M
