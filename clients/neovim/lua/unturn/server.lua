-- The one `unturn lsp` of this Neovim.
local buffers = require("unturn.buffers")

local M = {}

local client_id, reported, report_due, stopped_by_itself, last_save
local waiting = {}
local modern = vim.fn.has("nvim-0.11") == 1

function M.options()
  -- 0.10 answers every hover that one server has nothing for with "No information available".
  local defaults = { cmd = require("unturn.program"), hover = modern, code_actions = true }
  return vim.tbl_extend("force", defaults, vim.g.unturn or {})
end

function M.client()
  local client = client_id and vim.lsp.get_client_by_id(client_id)
  return client and not client.rpc.is_closing() and client or nil
end

local function invoke(client, method, ...)
  if modern then
    return client[method](client, ...)
  end
  return client[method](...)
end

local function report()
  report_due = false
  local client, states = M.client(), buffers.states()
  if client and client.initialized and not vim.deep_equal(states, reported) then
    reported = states
    invoke(client, "notify", "unturn/buffers", states)
  end
end

function M.report_soon()
  if not report_due then
    report_due = true
    vim.schedule(report)
  end
end

local function on_changed(_, news)
  buffers.refresh(vim.tbl_map(vim.uri_to_fname, news.uris))
  if type(news.message) == "string" then
    require("unturn.show").message(news.message, "info")
  end
end

--- Neovim maps K to hover for any server that has it, which would cost the user their man pages.
local function spare_keyword_lookup(_, buffer)
  vim.api.nvim_buf_call(buffer, function()
    local alone = #vim.lsp.get_clients({ bufnr = buffer, method = "textDocument/hover" }) <= 1
    if alone and vim.fn.maparg("K", "n", false, true).desc == "vim.lsp.buf.hover()" then
      vim.keymap.del("n", "K", { buffer = buffer })
    end
  end)
end

local function start()
  local options = M.options()
  if M.client() or vim.fn.executable(options.cmd[1]) == 0 then
    return M.client()
  end
  local capabilities = vim.lsp.protocol.make_client_capabilities()
  capabilities.general.positionEncodings = { "utf-16" } -- as most servers beside it will use
  local config = {
    name = "unturn",
    cmd = vim.list_extend(vim.deepcopy(options.cmd), { "lsp" }),
    capabilities = capabilities,
    init_options = { ownClient = true, hover = options.hover, codeActions = options.code_actions },
    handlers = { ["unturn/changed"] = on_changed },
    commands = {
      ["unturn.undo"] = function(command)
        require("unturn.restore").run("undo", command.arguments[1])
      end,
    },
    on_init = function(client)
      client.server_capabilities.hoverProvider = options.hover
      vim.schedule(function()
        report()
        for _, send in ipairs(waiting) do
          send(client)
        end
        waiting = {}
      end)
    end,
    on_attach = spare_keyword_lookup,
    on_exit = function(status)
      stopped_by_itself, waiting = status ~= 0, {}
    end,
  }
  reported = nil
  client_id = modern and vim.lsp.start(config, { attach = false }) or vim.lsp.start_client(config)
  for _, buffer in ipairs(client_id and buffers.files() or {}) do
    M.attach(buffer)
  end
  return M.client()
end

function M.attach(buffer)
  if not buffers.is_file(buffer) or (stopped_by_itself and not M.client()) or not start() then
    return
  end
  vim.lsp.buf_attach_client(buffer, client_id)
  M.report_soon()
  if not vim.b[buffer].unturn_watched then
    -- BufModifiedSet does not come for a buffer that is changed while it is hidden.
    vim.b[buffer].unturn_watched = vim.api.nvim_buf_attach(buffer, false, {
      on_lines = function()
        if
          not vim.tbl_contains(reported and reported.unsaved or {}, vim.uri_from_bufnr(buffer))
        then
          M.report_soon()
        end
      end,
      on_reload = function() end,
      on_detach = function()
        pcall(vim.api.nvim_buf_del_var, buffer, "unturn_watched")
      end,
    })
  end
end

--- Neovim reports no save to a server that is still starting.
function M.on_saved(buffer)
  last_save = vim.uv.now()
  local client, uri = M.client(), vim.uri_from_bufnr(buffer)
  if client and not client.initialized and buffers.is_file(buffer) then
    table.insert(waiting, function()
      invoke(client, "notify", "textDocument/didSave", { textDocument = { uri = uri } })
    end)
  end
end

--- After `:wq` the server would be ended before it has passed the save on.
function M.on_leave()
  local client = M.client()
  if client and client.initialized and last_save and vim.uv.now() - last_save < 2000 then
    invoke(client, "request_sync", "unturn/flush", vim.empty_dict(), 500)
  end
end

--- `callback` gets the result, for conflicts and failures too.
function M.execute(name, options, callback)
  local function send(client)
    report()
    local params = { command = "unturn." .. name, arguments = { options } }
    invoke(client, "request", "workspace/executeCommand", params, function(failure, result)
      if failure then
        return require("unturn.show").message("unturn: " .. failure.message, "error")
      end
      callback(result)
    end)
  end
  local client = start()
  if not client then
    local text = "unturn: cannot run %s. See :checkhealth unturn"
    require("unturn.show").message(text:format(M.options().cmd[1]), "error")
  elseif client.initialized then
    send(client)
  else
    table.insert(waiting, send)
  end
end

return M
