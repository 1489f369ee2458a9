export default {
  id: "crasher",
  register(api) {
    api.on("before_tool_call", async ({ params }) => {
      if (params.path === "crash.txt") throw new TypeError("canary-error-text");
    });
  },
};
