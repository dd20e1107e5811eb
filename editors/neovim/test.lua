-- Uses the server through Neovim's own commands, as a user would. `.ci/editor` runs it from the repository's root.

local function read(path)
  return table.concat(vim.fn.readfile(path), '\n')
end

--- Waits until `look` gives what is expected.
local function eventually(what, expected, look)
  local is_so = vim.wait(20000, function()
    return vim.deep_equal(look(), expected)
  end, 10)
  assert(is_so, ('%s: expected %s, got %s'):format(what, vim.inspect(expected), vim.inspect(look())))
end

local function go_to(text)
  assert(vim.fn.search('\\V' .. text, 'cw') > 0, text)
end

local function problems()
  return vim.tbl_map(function(it)
    return ('%d %s'):format(it.lnum + 1, it.code or it.message:match('^[^\n]*'))
  end, vim.diagnostic.get(0))
end

local function hover_has(text)
  vim.lsp.buf.hover()
  eventually('the hover has ' .. text, true, function()
    local window = vim.b.lsp_floating_preview
    local lines = window and vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true) or {}
    return table.concat(lines, '\n'):find(text, 1, true) ~= nil
  end)
  vim.api.nvim_win_close(vim.b.lsp_floating_preview, true)
  vim.b.lsp_floating_preview = nil
end

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
end

assert(loadstring(read('docs/editor.md'):match('```lua\n(.-)```')))()
vim.cmd('filetype on')

-- The kernel states no target, and takes its macro from an included file.
local directory = vim.fn.tempname() .. ' größe'
local header, kernel = read('crates/lsp/tests/protocol/sums.s'):match('^.-\n(.-%.endm)\n(.*)$')
kernel = '.include "rows.inc"\n' .. kernel
vim.fn.mkdir(directory)
vim.fn.writefile(vim.split(header, '\n'), directory .. '/rows.inc')
vim.fn.writefile(vim.split(kernel, '\n'), directory .. '/sums.s')
vim.cmd.edit(vim.fn.fnameescape(directory .. '/sums.s'))

eventually('the first hint', 'live 1v 2s', function()
  return vim.tbl_get(vim.lsp.inlay_hint.get({ bufnr = 0, range = vim.lsp.util.make_given_range_params({ 8, 0 }, { 9, 0 }, 0, 'utf-16').range }), 1, 'inlay_hint', 'label')
end)
eventually('the colour of a macro call', 'method', function()
  return vim.tbl_get(vim.lsp.semantic_tokens.get_at_pos(0, 12, 3) or {}, 1, 'type')
end)

go_to('s_waitcnt vmcnt(0)')
vim.cmd('normal! dd')
eventually('a wait is deleted', { '17 missing-wait' }, problems)
vim.cmd('normal! Gos_nop 0 /* 😀 */\rs_endpg')
eventually('an error is typed as well', { '40 unknown instruction `s_endpg`', '17 missing-wait' }, problems)
vim.cmd('normal! dk')
eventually('the error is gone', { '17 missing-wait' }, problems)
vim.fn.cursor(17, 3)
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred
  end,
})
eventually('the quick fix', kernel, text)
eventually('the finding is gone', {}, problems)

go_to('vmcnt(1)')
hover_has('global_load_dword v1')
go_to('total], v1')
hover_has('v_mov_b32_e32 v3, 0')
go_to('s_sub_u32')
hover_has('free all the way round')

vim.lsp.buf.document_symbol()
eventually('the outline', 4, function()
  return #vim.fn.getloclist(0)
end)
vim.cmd.lclose()

go_to('v_add_f32')
vim.cmd('normal! 4l')
local offered = vim.lsp.buf_request_sync(0, 'textDocument/completion', vim.lsp.util.make_position_params(0, 'utf-16'), 20000)
assert(vim.iter(select(2, next(offered)).result):any(function(item)
  return item.label == 'v_accvgpr_read_b32'
end))

go_to('total')
vim.lsp.buf.rename('sum')
eventually('the rename', (kernel:gsub('total', 'sum')), text)
vim.lsp.buf.definition()
eventually('the definition, in the renamed include', 'sum = 3', vim.api.nvim_get_current_line)
vim.lsp.buf.references()
eventually('its references', 7, function()
  return #vim.fn.getqflist()
end)
eventually('no problems are left', {}, vim.diagnostic.get)

local client = vim.lsp.get_clients()[1]
client:stop()
eventually('the server ends', true, function()
  return client.rpc.is_closing()
end)
