// Buys a lamp with MCP's official TypeScript client. The person allows the first question, and leaves the second open.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, url] = process.argv.slice(2);
const client = new Client({ name: "tests", version: "1" }, { capabilities: { elicitation: {} } });
let isPresent = true;
let withdrawn = 0;
client.setRequestHandler(ElicitRequestSchema, async (_, { signal }) => {
  if (!isPresent) {
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    withdrawn += 1;
  }
  return { action: "accept", content: { approve: true } };
});
const args = ["mcp", "--allow", url, "--policy", "no-payments", "--approval-timeout", "3s"];
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools();

async function call(tool, given) {
  const { content } = await client.callTool({ name: `browser_${tool}`, arguments: given });
  return content.map((part) => part.text).join("\n");
}

await call("navigate", { url });
await call("type", { target: "Item", text: "Lamp" });
const approved = await call("click", { target: "Buy now" });
await call("navigate", { url });
isPresent = false;
const unanswered = await call("click", { target: "Buy now" });
console.log(JSON.stringify({ unanswered, approved, withdrawn }));
await client.close();
