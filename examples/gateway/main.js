// One whole turn. Run it with: node examples/gateway/main.js
import { createRuntime } from "hookscope";
import guard from "../guard/index.js";
import { createGateway } from "./gateway.js";
import { createModel, scriptedFetch } from "./model.js";
import releaseRules from "./release-rules.js";

const runtime = createRuntime({
  plugins: [guard, releaseRules],
  async approve({ title, description }) {
    console.log(`approval: ${title} ${description} -> allow-once`);
    return "allow-once";
  },
});

const gateway = createGateway({
  runtime,
  complete: createModel({ runtime, baseUrl: "http://model.invalid/v1", fetch: scriptedFetch }),
  tools: {
    exec({ command }, env) {
      console.log(`exec (pretend): ${command} ${JSON.stringify(env)}`);
      return { content: "deployed 1.4.2", details: { exitCode: 0 } };
    },
  },
  deliver: ({ text }) => console.log(`reply: ${text}`),
});

await gateway.turn({ from: "user-1", text: "Please ship the build." });
await runtime.close();

const { body } = await runtime.telemetry.scrape();
console.log(`\n${body.match(/^hookscope_(model_calls|approvals|rule_actions)_total.*/gm).join("\n")}`);
