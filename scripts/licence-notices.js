import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_ROOT = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;
const NOTICE = /^(?:licen[cs]e|notice)/i;

function noticeOf(root) {
  const { name, version, license } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const files = readdirSync(root, { withFileTypes: true }).filter((file) => file.isFile() && NOTICE.test(file.name));
  const texts = files.map((file) => readFileSync(join(root, file.name), "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/** A bundler plugin that writes the name, version and licence of every package with code in the bundle. */
export const licenceNotices = (fileName) => ({
  name: "licence-notices",
  generateBundle(_, bundle) {
    const modules = Object.values(bundle).flatMap(({ moduleIds = [] }) => moduleIds);
    const roots = new Set(modules.flatMap((id) => PACKAGE_ROOT.exec(id) ?? []));
    const notices = [...roots].map(noticeOf).sort();
    this.emitFile({ type: "asset", fileName, source: `${notices.join(`\n\n${"=".repeat(80)}\n\n`)}\n` });
  },
});
