export const TICK_MS = 250;

/**
 * The plugin measures every wait in ticks of its one timer, not by the clock. When the gateway's event loop stalls,
 * what we wait for stalls with it, and a deadline by the clock would pass before that had its turn.
 */
export const ticks = (ms: number): number => Math.ceil(ms / TICK_MS);
