-- Which buffers are unsaved, and reloading those whose file was restored.
local M = {}

local restored = {} -- the buffers that are due for a reload
local checking = false

function M.is_file(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  local loaded = vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == ""
  return loaded and name ~= "" and not name:match("^%a[%w+.-]+://")
end

function M.files()
  return vim.tbl_filter(M.is_file, vim.api.nvim_list_bufs())
end

--- Also for a file that is not there, in a folder that is not either.
local function real(path)
  local resolved = vim.fs.normalize(vim.fn.resolve(path), { expand_env = false })
  return vim.fn.has("win32") == 1 and resolved:lower() or resolved
end

--- The buffers of these paths.
function M.of(paths)
  local wanted = {}
  for _, path in ipairs(paths) do
    wanted[real(path)] = true
  end
  return vim.tbl_filter(function(buffer)
    return wanted[real(vim.api.nvim_buf_get_name(buffer))]
  end, M.files())
end

function M.states()
  local states = { clean = {}, unsaved = {} }
  for _, buffer in ipairs(M.files()) do
    table.insert(
      vim.bo[buffer].modified and states.unsaved or states.clean,
      vim.uri_from_bufnr(buffer)
    )
  end
  return states
end

--- `:checktime` would skip hidden buffers, prompt with 'noautoread', and drop long undo histories.
local function reload(buffer)
  local views, limit = {}, vim.o.undoreload
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    views[window] = vim.api.nvim_win_call(window, vim.fn.winsaveview)
  end
  vim.o.undoreload = -1
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("silent! keepalt keepjumps edit!")
  end)
  vim.o.undoreload = limit
  for window, view in pairs(views) do
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview(view)
    end)
  end
end

local function reload_restored()
  if checking or vim.fn.getcmdwintype() ~= "" then
    return vim.defer_fn(reload_restored, 50)
  end
  for buffer in pairs(restored) do
    if M.is_file(buffer) and not vim.bo[buffer].modified then
      if vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer)) then
        reload(buffer)
      else
        vim.cmd.checktime(buffer) -- it keeps its text, and Neovim learns that the file has gone
      end
    end
    restored[buffer] = nil
  end
end

function M.refresh(paths)
  for _, buffer in ipairs(M.of(paths)) do
    restored[buffer] = true
  end
  reload_restored()
end

--- Neovim has noticed a change by itself. Unless that was a restore, it goes on as it would have.
function M.on_file_changed(buffer)
  local clean = not vim.bo[buffer].modified
  if clean and #vim.lsp.get_clients({ name = "unturn" }) > 0 then
    checking = true -- after `:!unturn undo`, the news is still on its way
    vim.wait(100, function()
      return restored[buffer]
    end, 5)
    checking = false
  end
  local handlers = vim.api.nvim_get_autocmds({ event = "FileChangedShell" })
  if clean and restored[buffer] then
    vim.v.fcs_choice = ""
  elseif #handlers == 1 and vim.v.fcs_reason ~= "time" then
    vim.v.fcs_choice = "ask"
  end
end

return M
