import { expect, it, vi } from "vitest";
import { createApprovalQueue } from "../../src/host/index.js";
import { createSidecar } from "../../src/sidecar/index.js";
import { host, on } from "../support/host.js";

it("lists the other approvals when one cannot be written as JSON", async () => {
  const approvals = createApprovalQueue();
  const ask = ({ toolName, params }) => ({
    requireApproval: { title: toolName, description: "", scope: params.scope },
  });
  const { runtime, dispatch } = host({ asker: on("before_tool_call", ask) }, { approve: approvals.approve });
  void dispatch("before_tool_call", { toolName: "odd", params: { scope: 1n } });
  void dispatch("before_tool_call", { toolName: "plain", params: {} });
  await vi.waitUntil(() => approvals.list().length === 2);
  const app = createSidecar({ runtime, approvals, token: "t" });
  const response = await app.request("/v1/approvals", { headers: { authorization: "Bearer t" } });
  expect(await response.json()).toMatchObject({ approvals: [{ title: "plain" }] });
});
