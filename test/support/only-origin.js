// Preloaded into a process that runs other people's plugins: `fetch` reaches the test's own mock and nothing else.
const send = globalThis.fetch;

globalThis.fetch = async (input, init) => {
  const { origin } = new URL(input.url ?? input);
  if (origin === process.env.ONLY_ORIGIN) return send(input, init);
  console.error(`refused a fetch to ${origin}`);
  throw new TypeError("fetch failed");
};
