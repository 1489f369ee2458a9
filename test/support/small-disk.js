import fs from "node:fs";
import { onTestFinished, vi } from "vitest";

/** Makes the capture's writes behave as on a disk with `freeBytes` left: a short write, then ENOSPC. */
export function smallDisk(freeBytes = Number.POSITIVE_INFINITY) {
  const disk = { freeBytes };
  const { writev } = fs;
  const spy = vi.spyOn(fs, "writev").mockImplementation((fd, buffers, done) => {
    const bytes = Buffer.concat(buffers).subarray(0, disk.freeBytes);
    disk.freeBytes -= bytes.length;
    if (bytes.length > 0) writev(fd, [bytes], done);
    else done(Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" }));
  });
  onTestFinished(() => spy.mockRestore());
  return disk;
}
