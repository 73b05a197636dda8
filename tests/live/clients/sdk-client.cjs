// @ts-check
// Makes tool calls with the TypeScript MCP SDK, and prints what it saw as JSON.
//
//   node sdk-client.cjs ANSWER CALLS COMMAND...
//
// ANSWER is what the user does when asked: accept, decline, ignore, or none for a client that
// cannot ask. CALLS is a JSON array of {name, arguments}. NODE_PATH must hold the SDK.
"use strict";

const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

/** @typedef {import("@modelcontextprotocol/sdk/types.js").ElicitResult} ElicitResult */

/**
 * @param {string} answer
 * @returns {Promise<ElicitResult>}
 */
async function userDoes(answer) {
  if (answer === "accept") return { action: "accept", content: { approve: true } };
  if (answer === "decline") return { action: "decline" };
  return new Promise(() => {});
}

/**
 * @param {string[]} words
 * @returns {Promise<void>}
 */
async function main([answer, calls, command, ...args]) {
  const capabilities = answer === "none" ? {} : { elicitation: { form: {} } };
  const client = new Client({ name: "deskgate-live-test", version: "1.0.0" }, { capabilities });
  /** @type {string[]} */
  const questions = [];
  if (answer !== "none") {
    client.setRequestHandler(ElicitRequestSchema, (request) => {
      questions.push(request.params.message);
      return userDoes(answer);
    });
  }
  await client.connect(new StdioClientTransport({ command, args }));
  // Having listed the tools, the SDK checks each result against its tool's output schema.
  const { tools } = await client.listTools();
  /** @type {unknown[]} */
  const results = [];
  for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
  await client.close();
  console.log(JSON.stringify({ tools, questions, results }));
}

main(process.argv.slice(2));
