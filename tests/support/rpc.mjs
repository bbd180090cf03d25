// An MCP client that speaks JSON-RPC by hand, for what the SDK does not send.

import { on } from 'node:events';
import { createInterface } from 'node:readline';

export function bare(t, box, flags = []) {
  const server = box.start(['mcp', ...flags]);
  t.after(() => server.stdin.end());
  const lines = on(createInterface(server.stdout), 'line');
  const tell = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const hear = async () => JSON.parse((await lines.next()).value[0]);
  function ask(method, params) {
    tell({ id: 1, method, params });
    return hear();
  }
  return { server, tell, hear, ask };
}

/** The `_meta` of a request in the protocol of 2026-07-28, which has no handshake. */
export const standingAlone = (capabilities = {}) => ({
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': { name: 'tests', version: '1' },
  'io.modelcontextprotocol/clientCapabilities': capabilities,
});
