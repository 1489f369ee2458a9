/** The samples of a scrape in either format, with `sum(name, labels)` over those that have the given labels. */
export function parseMetrics(text) {
  const samples = text
    .split("\n")
    .filter((line) => line && !line.startsWith("#"))
    .map((line) => {
      const [, name, labels = "", value] = /^(\w+)(?:\{((?:\w+="(?:[^"\\]|\\.)*",?)*)\})? (\S+)/.exec(line);
      const pairs = [...labels.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, key, quoted]) => [
        key,
        JSON.parse(quoted),
      ]);
      return { name, labels: Object.fromEntries(pairs), value: Number(value) };
    });
  const select = (name, labels = {}) =>
    samples.filter(
      (sample) => sample.name === name && Object.entries(labels).every(([key, value]) => sample.labels[key] === value),
    );
  return { text, samples, select, sum: (...query) => select(...query).reduce((total, { value }) => total + value, 0) };
}

export const metricsOf = async (telemetry) => parseMetrics((await telemetry.scrape()).body);
