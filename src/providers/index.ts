export { type Api, apiOfPath, isApi } from "./apis.js";
export type { ContentEvent, ProviderError, Usage } from "./format.js";
export { RequestReader, type RequestSummary } from "./request-reader.js";
export { ResponseReader, type ResponseSummary } from "./response-reader.js";
