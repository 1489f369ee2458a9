import type { z } from "zod";

const MAX_ISSUES = 5;

function describe(issue: z.core.$ZodIssue): string {
  const path = (...more: string[]) => [...issue.path, ...more].map(String).join(".").slice(0, 200);
  if (issue.code === "unrecognized_keys")
    return `unknown key ${issue.keys
      .slice(0, MAX_ISSUES)
      .map((key) => path(key))
      .join(", ")}`;
  const message = issue.message.replace(/^Invalid (?:input|option): /, "");
  return issue.path.length > 0 ? `${path()}: ${message}` : message;
}

/** One line that names each wrong key and why. It quotes no value. */
export const describeIssues = (error: z.ZodError): string => error.issues.slice(0, MAX_ISSUES).map(describe).join("; ");
