// guard's OpenCode plugin. It hands each event to the `guard` binary and acts on the reply.
// OpenCode silently skips a plugin that exports anything but functions.

import { spawn } from "node:child_process";

// `guard install` rewrites this line. With `optional`, a missing binary only gets a warning.
const LAUNCH = {"program":"guard","optional":false};

const MISSING =
  `guard's binary (${LAUNCH.program}) was not found. ` +
  "Get it, from a clone: cargo install --locked --path . Then run: guard install opencode";
const TIMEOUT_MS = 120_000;

/**
 * @typedef {object} Reply
 * @property {"deny"} [decision]
 * @property {string} [reason]
 * @property {string} [additionalContext] A note for the model.
 * @property {string} [systemMessage] A note for the person.
 *
 * @typedef {{ tool: string, sessionID: string, callID: string }} ToolCall
 * @typedef {{ type: string, text?: string, synthetic?: boolean }} Part
 * @typedef {{ info: { error?: unknown, agent?: string }, parts: Part[] }} Message
 * @typedef {{ type: string, properties: { sessionID: string } }} BusEvent
 *
 * @typedef {object} Client The part of OpenCode's client that this plugin uses.
 * @property {{ showToast(request: object): Promise<unknown> }} tui
 * @property {{
 *   get(request: object): Promise<{ data?: { parentID?: string } }>,
 *   messages(request: object): Promise<{ data?: Message[] }>,
 *   promptAsync(request: object): Promise<unknown>,
 * }} session
 */

/**
 * Rejects if guard does not answer.
 * @param {object} payload
 * @returns {Promise<Reply>}
 */
async function ask(payload) {
  /** @type {string} */
  const output = await new Promise((resolve, reject) => {
    const child = spawn(LAUNCH.program, ["hook", "--host", "opencode"], {
      cwd: "/", // The project's folder may have been deleted.
      stdio: ["pipe", "pipe", "ignore"],
      timeout: TIMEOUT_MS,
    });
    let text = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (text += chunk));
    child.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
      if (error.code !== "ENOENT") reject(new Error(`guard could not start: ${error.message}`));
      else if (LAUNCH.optional) resolve(JSON.stringify({ systemMessage: MISSING }));
      else reject(new Error(MISSING));
    });
    child.on("close", (status, signal) => {
      if (status === 0) resolve(text);
      else reject(new Error(`guard failed (${signal ?? status}). Run: guard doctor`));
    });
    child.stdin.on("error", () => {}); // The exit status tells the story.
    child.stdin.end(JSON.stringify(payload));
  });
  return output ? JSON.parse(output) : {};
}

/** @param {{ directory: string, client: Client }} context */
export const Guard = async ({ directory, client }) => {
  /** Notes from before a call, which the model can only be given after it. */
  const notes = /** @type {Map<string, string>} */ (new Map());
  /** Sessions that guard has sent back to work since the person last spoke. */
  const sentBack = /** @type {Set<string>} */ (new Set());
  let toldOfMissing = false;

  /** @param {string | undefined} message */
  function tellPerson(message) {
    if (!message || (message === MISSING && toldOfMissing)) return;
    toldOfMissing ||= message === MISSING;
    client.tui.showToast({ body: { title: "guard", message, variant: "warning" } }).catch(() => {});
  }

  /** @param {object} payload */
  async function check(payload) {
    const reply = await ask({ cwd: directory, ...payload });
    tellPerson(reply.systemMessage);
    return reply;
  }

  /**
   * Only a tool call fails closed.
   * @param {object} payload
   * @returns {Promise<Reply>}
   */
  const checkOrWarn = (payload) =>
    check(payload).catch((/** @type {Error} */ error) => {
      tellPerson(error.message);
      return {};
    });

  return {
    /** @type {(input: ToolCall, output: object) => Promise<void>} */
    "tool.execute.before": async (input, output) => {
      const reply = await check({ input, output });
      if (reply.decision) throw new Error(reply.reason);
      if (reply.additionalContext) notes.set(input.sessionID + input.callID, reply.additionalContext);
    },

    /** @type {(input: ToolCall, output: { output?: string, content?: Part[] }) => Promise<void>} */
    "tool.execute.after": async (input, output) => {
      const earlier = notes.get(input.sessionID + input.callID);
      notes.delete(input.sessionID + input.callID);
      const later = (await checkOrWarn({ input: { args: {}, ...input } })).additionalContext;
      const text = [...new Set([earlier, later])].filter(Boolean).join("\n");
      if (!text) return;
      // An MCP tool's result is a list of parts.
      if (Array.isArray(output.content)) output.content.push({ type: "text", text });
      else output.output = `${output.output ?? ""}\n\n${text}`;
    },

    /** @type {(input: { sessionID: string }, output: { parts: Part[] }) => Promise<void>} */
    "chat.message": async (input, { parts }) => {
      if (parts.some((part) => !part.synthetic)) sentBack.delete(input.sessionID);
      const files = parts.filter((part) => part.type === "file");
      const sources = files.map((part) => ({ ...part, url: withoutData(part) }));
      const reply = await checkOrWarn({ input, output: { parts: sources } });
      if (!reply.decision) return;
      // Throwing would show only "Unexpected server error", so the attachments are blanked instead.
      for (const part of parts.filter((part) => part.synthetic || files.includes(part))) {
        Object.assign(part, { type: "text", synthetic: true, text: reply.reason, url: undefined });
      }
      if (!reply.systemMessage) tellPerson(reply.reason);
    },

    /** @type {(input: { event: BusEvent }) => Promise<void>} */
    event: async ({ event }) => {
      if (event.type !== "session.idle" || sentBack.has(event.properties.sessionID)) return;
      const path = { id: event.properties.sessionID };
      const [session, messages] = await Promise.all([
        client.session.get({ path }),
        client.session.messages({ path, query: { limit: 1 } }),
      ]).catch(() => []);
      const last = messages?.data?.at(-1);
      // A subagent, and an agent that was interrupted, are not sent back.
      if (!last || last.info.error || session?.data?.parentID) return;
      const lastMessage = last.parts.map((part) => (part.type === "text" ? part.text : "")).join("\n");
      const reply = await checkOrWarn({ event, lastMessage });
      if (!reply.decision) return;
      sentBack.add(path.id);
      const parts = [{ type: "text", synthetic: true, text: reply.reason }];
      await client.session.promptAsync({ path, body: { agent: last.info.agent, parts } }).catch(() => {});
    },
  };
};

/**
 * A file part's URL, unless it holds the content itself, as a pasted image's does.
 * @param {Part & { url?: string }} part
 */
function withoutData({ url }) {
  return url?.startsWith("data:") ? undefined : url;
}
