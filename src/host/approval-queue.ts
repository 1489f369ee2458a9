import type { ApprovalDecision } from "../hooks/catalog/tools.js";
import type { ApprovalRequest, Approve } from "./approvals.js";

/** Holds requests until someone answers by id, as over HTTP or with a chat command. */
export interface ApprovalQueue {
  /** For `createRuntime`, which bounds the number of pending requests and ends each one in time. */
  approve: Approve;
  /** Pending requests, oldest first. */
  list(): ApprovalRequest[];
  get(id: string): ApprovalRequest | undefined;
  /** False if the request is no longer pending. */
  answer(id: string, decision: ApprovalDecision): boolean;
}

export function createApprovalQueue(): ApprovalQueue {
  const pending = new Map<string, { request: ApprovalRequest; resolve(decision: ApprovalDecision): void }>();
  return {
    approve: (request, { signal }) =>
      new Promise((resolve) => {
        pending.set(request.id, { request, resolve });
        signal.addEventListener("abort", () => pending.delete(request.id));
      }),
    list: () => Array.from(pending.values(), ({ request }) => request),
    get: (id) => pending.get(id)?.request,
    answer(id, decision) {
      pending.get(id)?.resolve(decision);
      return pending.delete(id);
    },
  };
}
