import type { Api } from "./apis.js";
import { asModel } from "./format.js";
import { JsonSplitter } from "./json-splitter.js";

const MAX_KEPT_CHARS = 4096;
/** Gemini and Azure name the model, or its deployment, in the path. */
const MODEL_IN_PATH = /\/(?:models|tunedModels|deployments)\/([^/:%]+)(?:[:/]|%3[Aa])/;

export interface RequestSummary {
  model?: string;
  stream: boolean;
}

/** Learns the model and whether a stream is wanted from a request's path and body, holding none of the prompt. */
export class RequestReader {
  #body: { model?: unknown; stream?: unknown } = {};
  #fromBytes = false;
  readonly #splitter = new JsonSplitter({
    keeps: (name) => name === "model" || name === "stream",
    onObject: (json) => {
      try {
        this.#body = JSON.parse(this.#fromBytes ? Buffer.from(json, "latin1").toString() : json);
      } catch {
        // The provider will refuse this request, and that is what gets recorded.
      }
    },
    maxChars: MAX_KEPT_CHARS,
  });

  constructor(
    private readonly api: Api,
    private readonly path: string,
  ) {}

  write(piece: string | Buffer): void {
    this.#fromBytes = typeof piece !== "string";
    // JSON's punctuation is ASCII, so only the members that are kept need decoding as UTF-8.
    this.#splitter.write(typeof piece === "string" ? piece : piece.toString("latin1"));
  }

  end(): RequestSummary {
    this.#splitter.cutShort();
    const { api, path } = this;
    const { model, stream } = this.#body;
    const inPath = () => asModel(MODEL_IN_PATH.exec(path)?.[1]);
    if (api === "gemini") return { model: inPath() ?? asModel(model), stream: path.endsWith("streamGenerateContent") };
    // Only Ollama streams unless told not to.
    return { model: asModel(model) ?? inPath(), stream: api === "ollama" ? stream !== false : stream === true };
  }
}
