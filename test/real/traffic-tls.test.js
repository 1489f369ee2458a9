import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, it } from "vitest";
import { replies } from "../support/replies.js";
import { atEnd, scratchFolder } from "../support/scratch.js";
import { startSidecar } from "../support/sidecar.js";

it("reaches an HTTPS upstream by name on one connection, and sends nothing to one it does not trust", async () => {
  const folder = scratchFolder();
  const command =
    "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", command.split(" "), { cwd: folder, stdio: "ignore" });
  const sockets = [];
  const server = createServer(
    { key: readFileSync(join(folder, "key")), cert: readFileSync(join(folder, "cert")) },
    (request, response) => {
      sockets.push(request.socket);
      request.resume().on("end", () => response.end(replies.chat.events[0]));
    },
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => server.close().closeAllConnections());
  const args = ["--upstream", `secure=https://localhost:${server.address().port}`];
  const call = ({ post }) => post("/proxy/secure/v1/chat/completions", { model: "m" }, { authorization: "Bearer key" });

  const refused = await call(await startSidecar(args));
  expect([refused.status, refused.body.error.message, sockets]).toEqual([
    502,
    expect.stringContaining("SELF_SIGNED_CERT"),
    [],
  ]);

  const trusting = await startSidecar(args, { env: { NODE_EXTRA_CA_CERTS: join(folder, "cert") } });
  expect([(await call(trusting)).status, (await call(trusting)).status]).toEqual([200, 200]);
  expect([sockets[0].servername, sockets[1] === sockets[0]]).toEqual(["localhost", true]);
});
