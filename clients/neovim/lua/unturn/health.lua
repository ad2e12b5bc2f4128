local M = {}

local function run(...)
  local command = vim.list_extend(vim.deepcopy(require("unturn.server").options().cmd), { ... })
  return vim.system(command, { text = true }):wait(20000)
end

function M.check()
  local server = require("unturn.server")
  vim.health.start("unturn")
  local program = server.options().cmd[1]
  if vim.fn.executable(program) == 0 then
    local advice = "Install unturn and run `unturn setup neovim`, or see :help g:unturn"
    return vim.health.error("Cannot run " .. program, advice)
  end
  vim.health.ok(("%s, at %s"):format(vim.trim(run("--version").stdout), vim.fn.exepath(program)))
  vim.health.info(
    server.client() and "The language server is running"
      or "The language server starts with the first file or command"
  )

  local done = run("doctor", "--json")
  local parsed, doctor = pcall(vim.json.decode, done.stdout)
  if not parsed or not doctor.ok then
    return vim.health.error("`unturn doctor` failed: " .. done.stdout .. done.stderr)
  end
  vim.tbl_map(vim.health.error, doctor.problems)
  local connected = false
  for _, agent in ipairs(doctor.agents) do
    if agent.connected then
      connected = true
      vim.health.ok(agent.title .. " is connected")
    end
    for _, problem in ipairs(agent.problems) do
      vim.health.warn(agent.title .. ": " .. problem)
    end
  end
  if not connected then
    vim.health.warn("No agent is connected", "Run `unturn setup AGENT`")
  end
end

return M
