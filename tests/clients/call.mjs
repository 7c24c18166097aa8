// Makes the calls that test_real_clients.py asks for, all at once, and prints what each gave or threw.
import { ChatOpenAI } from "@langchain/openai";
import * as mcp2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import OpenAI from "openai";

const { url, token: apiKey, model, tasks } = JSON.parse(process.argv[2]);
const baseURL = `${url}/v1`;
const mcp1 = { Client, StreamableHTTPClientTransport };

async function openai(task, { responses, stream, timeout }) {
  const client = new OpenAI({ baseURL, apiKey, timeout });
  if (responses) {
    const body = { model, input: task };
    return (await (stream ? client.responses.stream(body).finalResponse() : client.responses.create(body))).output_text;
  }
  const [body, chat] = [{ model, messages: [{ role: "user", content: task }] }, client.chat.completions];
  return (await (stream ? chat.stream(body).finalChatCompletion() : chat.create(body))).choices[0].message.content;
}

async function langchain(task, { responses, stream, timeout, schema }) {
  const chat = new ChatOpenAI({ model, apiKey, timeout, useResponsesApi: responses, configuration: { baseURL } });
  if (schema) {
    const wanted = { type: "object", properties: { sum: { type: "integer" } }, required: ["sum"] };
    return JSON.stringify(await chat.withStructuredOutput(wanted, { method: "jsonSchema" }).invoke(task));
  }
  if (!stream) return (await chat.invoke(task)).text;
  return (await Array.fromAsync(await chat.stream(task), (chunk) => chunk.text)).join("");
}

async function tool(sdk, task, { timeout, files }) {
  const client = new sdk.Client({ name: "trial", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${apiKey}` } };
  await client.connect(new sdk.StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  const { name } = (await client.listTools()).tools[0];
  const options = sdk === mcp1 ? [undefined, { timeout }] : [{ timeout }];
  let given = files ? { task, files: [{ name: "sales.csv", content: "Region\nNorthland\n" }] } : { task };
  try {
    for (let calls = 0; calls < 5; calls++) {
      // As a model would: after a time-out it asks again, and given a run_id it uses that.
      const result = await client.callTool({ name, arguments: given }, ...options).catch((error) => {
        if (!timeout) throw error;
      });
      if (!result) continue;
      const { run_id, status } = result.structuredContent;
      if (status === "failed") throw new Error(result.content[0].text);
      if (files) return (await client.readResource({ uri: result.content.at(-1).uri })).contents[0].text;
      if (!result.isError) return result.content[0].text;
      given = { task: "", run_id };
    }
  } finally {
    await client.close();
  }
}

const clients = { openai, langchain, mcp1: tool.bind(null, mcp1), mcp2: tool.bind(null, mcp2) };
const outcomes = tasks.map(async (task) => {
  const [, client, ...words] = task.split(" ");
  const options = Object.fromEntries(words.map((word) => [word, word === "timeout" ? 35_000 : true]));
  return [task, await clients[client](task, options).catch((error) => `Raised: ${error.message}`)];
});
console.log(JSON.stringify(Object.fromEntries(await Promise.all(outcomes))));
