// Written by `unitboard task adapter opencode`. Installing it again replaces this file.
import { spawnSync } from "node:child_process";

/** @type {string[]} */
const GATE = {{gate}};
const EDITS = new Set(["edit", "write", "multiedit", "patch", "apply_patch"]);

/**
 * The gate's reply, or nothing if it could not be run: a broken gate must not block work.
 * @param {object} call
 * @returns {Record<string, string>}
 */
function ask(call) {
  try {
    const options = { input: JSON.stringify(call), encoding: "utf8", timeout: 10000 };
    return JSON.parse(spawnSync(GATE[0], GATE.slice(1), options).stdout).hookSpecificOutput ?? {};
  } catch {
    return {};
  }
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const UnitboardGate = async ({ directory }) => {
  /** @type {Map<string, number>} */
  const tokens = new Map();
  /** @type {Map<string, string>} */
  const warnings = new Map();
  /** @type {Map<string, string | undefined>} */
  const routers = new Map();
  return {
    event: async ({ event }) => {
      const info = event.type === "message.updated" ? event.properties.info : undefined;
      const used = info?.tokens;
      const total = used ? used.input + used.output + (used.cache?.read ?? 0) + (used.cache?.write ?? 0) : 0;
      if (total > 0) tokens.set(info.sessionID, total);
    },
    // Sent with every turn, and worked out once a session so that the prompt cache holds.
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!routers.has(sessionID)) {
        routers.set(sessionID, ask({ hook_event_name: "SessionStart", cwd: directory }).additionalContext);
      }
      if (routers.get(sessionID)) output.system.push(routers.get(sessionID));
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (!EDITS.has(tool)) return;
      const reply = ask({
        hook_event_name: "PreToolUse",
        tool_name: tool,
        tool_input: args,
        cwd: directory,
        context_tokens: tokens.get(sessionID),
      });
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason);
      if (reply.additionalContext) warnings.set(callID, reply.additionalContext);
    },
    "tool.execute.after": async ({ callID }, output) => {
      if (warnings.has(callID)) output.output += `\n${warnings.get(callID)}`;
      warnings.delete(callID);
    },
  };
};
