import { createHash, timingSafeEqual } from "node:crypto";

export const TOKEN_HEADER = "x-hookscope-token";

export interface AccessOptions {
  /** Without one, the routes that need a token refuse everyone. */
  token?: string;
  /** Opens `/metrics` and nothing else. */
  scrapeToken?: string;
  /** Whether the server is bound to a loopback address. If not, every route but the probes needs a token. */
  loopback?: boolean;
  /** Names, besides loopback's own, that `Host` and `Origin` may hold. */
  allowedHosts?: readonly string[];
}

/** `private` routes reach plugins or content, and always need the token. The others are open on loopback. */
export type AccessLevel = "scrape" | "view" | "ingest" | "proxy" | "private";

export interface Denial {
  status: 401 | 403;
  error: string;
}

export type AccessCheck = (
  level: AccessLevel,
  header: (name: string) => string | undefined,
  peer: string | undefined,
) => Denial | undefined;

const LOOPBACK = /^(?:localhost|(?:::ffff:)?127(?:\.\d{1,3}){3}|::1|\[::1\])$/i;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host);

const withoutPort = (host: string) => host.replace(/:\d*$/, "").toLowerCase();

const digest = (text: string) => createHash("sha256").update(text).digest();

/** A bearer token, or the password that a browser asked its user for. */
function credential(authorization = ""): string | undefined {
  const [, scheme = "", value = ""] = /^(\w+) +(.+)$/.exec(authorization) ?? [];
  if (scheme.toLowerCase() === "bearer") return value;
  return scheme.toLowerCase() === "basic" ? passwordIn(value) : undefined;
}

const passwordIn = (base64: string) =>
  Buffer.from(base64, "base64")
    .toString()
    .replace(/^[^:]*:/, "");

export function createAccessCheck({
  token,
  scrapeToken,
  loopback = true,
  allowedHosts = [],
}: AccessOptions): AccessCheck {
  const allowed = new Set(allowedHosts.map(withoutPort));
  const [tokenDigest, scrapeDigest] = [token, scrapeToken].map((secret) => (secret ? digest(secret) : undefined));

  function checkToken(level: AccessLevel, given: string | undefined): Denial | undefined {
    const matches = (expected?: Buffer) => given && expected && timingSafeEqual(digest(given), expected);
    if (matches(tokenDigest) || (level === "scrape" && matches(scrapeDigest))) return undefined;
    if (!tokenDigest) return { status: 401, error: "this route needs a token, and this sidecar was given none" };
    const how = level === "proxy" ? `the ${TOKEN_HEADER} header` : "Authorization: Bearer <token>";
    return {
      status: 401,
      error: given ? "the token is not valid for this route" : `this route needs the token in ${how}`,
    };
  }

  return (level, header, peer) => {
    const host = header("host") ?? "localhost";
    // A page can point its own name at 127.0.0.1. Bound elsewhere, the token already stops that.
    if (loopback && !isLoopback(withoutPort(host)) && !allowed.has(withoutPort(host))) {
      return { status: 403, error: "this Host is not allowed: add it to allowedHosts" };
    }
    const origin = header("origin");
    if (origin !== undefined) {
      const from = URL.parse(origin);
      if (!from || (from.host !== host.toLowerCase() && !allowed.has(from.hostname))) {
        return { status: 403, error: "this Origin is not allowed: add its host to allowedHosts" };
      }
    } else if (level !== "view" && header("sec-fetch-site")?.endsWith("-site")) {
      // An image or a link sends no Origin, and could still make the proxy call a local model server.
      return { status: 403, error: "requests from other sites are not allowed" };
    }
    if (level !== "private" && loopback && (peer === undefined || isLoopback(peer))) return undefined;
    // On the proxy, Authorization holds the provider's key.
    return checkToken(level, level === "proxy" ? header(TOKEN_HEADER) : credential(header("authorization")));
  };
}
