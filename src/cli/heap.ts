import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

const YOUNG_GENERATION_BYTES = 16 * 1024 * 1024;
/** V8's flags are no stable interface, and an unknown one prints an error. */
const NEWEST_TESTED_NODE = 24;

/**
 * V8 sizes its heap for the whole machine, and under load would leave a sidecar holding twice the memory that it
 * needs. These two flags are read at each collection, so they work in a process that has already started.
 */
export function keepHeapSmall(): void {
  const operatorsFlags = `${process.execArgv} ${process.env.NODE_OPTIONS}`;
  if (/semi.space|heap.growing/.test(operatorsFlags) || Number.parseInt(process.versions.node, 10) > NEWEST_TESTED_NODE)
    return;
  setFlagsFromString("--heap-growing-percent=100");
  let growing = true;
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    const small = (young?.space_size ?? 0) < YOUNG_GENERATION_BYTES;
    if (small === growing) return;
    growing = small;
    setFlagsFromString(`--semi-space-growth-factor=${growing ? 2 : 1}`);
  }).observe({ type: "gc" });
}
