/** Request headers with this prefix are addressed to us and never reach a provider. */
export const OWN_HEADER_PREFIX = "x-hookscope-";

/** Names the agent run that a call belongs to. */
export const RUN_ID_HEADER = "x-hookscope-run-id";

/** The proxy adds these two to the response of a model call. */
export const CALL_ID_HEADER = "x-hookscope-call-id";
export const TRACE_ID_HEADER = "x-hookscope-trace-id";
