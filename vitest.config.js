import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    maxWorkers: "100%",
    silent: "passed-only",
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.{js,ts}"],
          exclude: ["test/real/**"],
          execArgv: ["--expose-gc"],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        // Real programs are heavy, so these files run one at a time.
        test: {
          name: "real",
          include: ["test/real/**/*.test.js"],
          execArgv: ["--expose-gc"],
          fileParallelism: false,
          // They also run on their own clocks, which a busy CI machine can upset once.
          retry: process.env.CI ? 1 : 0,
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
