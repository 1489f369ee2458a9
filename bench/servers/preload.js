// Loaded into each measured server. Portkey has no flag for its address and would listen on every interface.
import { Server } from "node:net";

const { listen } = Server.prototype;
Server.prototype.listen = function (...args) {
  this.once("listening", () => process.send({ port: this.address().port }));
  return listen.call(
    this,
    0,
    "127.0.0.1",
    args.find((arg) => typeof arg === "function"),
  );
};

process.on("message", () => {
  const { user, system } = process.cpuUsage();
  process.send({ cpuMicros: user + system, rssBytes: process.memoryUsage.rss() });
});
process.on("disconnect", () => process.exit());
