if vim.g.loaded_unturn or vim.fn.has("nvim-0.10") == 0 then
  return
end
vim.g.loaded_unturn = true

vim.api.nvim_create_user_command("Unturn", function(command)
  require("unturn").run(command.fargs)
end, {
  nargs = "*",
  desc = "Undo and redo what coding agents did",
  complete = function(...)
    return require("unturn").complete(...)
  end,
})

for _, name in ipairs({ "undo", "redo", "undo-file", "undo-hunk", "turns" }) do
  vim.keymap.set("n", ("<Plug>(unturn-%s)"):format(name), ("<Cmd>Unturn %s<CR>"):format(name))
end

local group = vim.api.nvim_create_augroup("unturn", {})

local function on(events, callback)
  vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
end

on({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePre" }, function(event)
  require("unturn.server").attach(event.buf)
end)
on({ "BufModifiedSet", "BufWritePost", "BufUnload" }, function()
  if package.loaded["unturn.server"] then
    require("unturn.server").report_soon()
  end
end)
on("BufWritePost", function(event)
  require("unturn.server").on_saved(event.buf)
end)
on("VimLeavePre", function()
  require("unturn.server").on_leave()
end)
on("FileChangedShell", function(event)
  require("unturn.buffers").on_file_changed(event.buf)
end)

-- A plugin manager may load this after the first files.
for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
  if vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_name(buffer) ~= "" then
    require("unturn.server").attach(buffer)
  end
end
