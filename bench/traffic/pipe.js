// The least a proxy can do: pipe each request to the port given, and each response back.
import { Agent, createServer, request } from "node:http";

const upstream = { host: "127.0.0.1", port: Number(process.argv[2]), agent: new Agent({ keepAlive: true }) };

createServer((incoming, response) => {
  const { method, url: path, headers } = incoming;
  const outgoing = request({ ...upstream, method, path, headers }, (answer) => {
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  incoming.pipe(outgoing);
}).listen();
