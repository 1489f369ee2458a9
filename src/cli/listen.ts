import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";

// Longer than clients and load balancers keep an idle connection, so that they are the ones to close it.
const KEEP_ALIVE_MS = 75_000;

export const urlOf = (host: string, port: number): string =>
  `http://${host.includes(":") ? `[${host}]` : host}:${port}`;

export async function listen(host: string, port: number): Promise<{ server: Server; address: AddressInfo }> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "EADDRINUSE") throw new Error(`port ${port} on ${host} is in use: choose another with --port`);
    throw new Error(`cannot listen on ${host} port ${port} (${code})`);
  }
  return { server, address: server.address() as AddressInfo };
}

/** Where a client on this machine reaches a server that is bound to every address. */
export const reachable = (url: string): string =>
  url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:");
