import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { dashboards, readProjectFile } from "../support/dashboards.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const SECRETS = { HOOKSCOPE_TOKEN: "main", HOOKSCOPE_SCRAPE_TOKEN: "scrape", GRAFANA_PASSWORD: "password" };

function run(program, args, env) {
  const options = { cwd: ROOT, env, encoding: "utf8" };
  const { status, stdout, stderr, error } = spawnSync(`${ROOT}.tools/conda/bin/${program}`, args, options);
  if (status !== 0) throw error ?? new Error(stderr);
  return stdout;
}

// An empty env file, so that a developer's own deploy/.env is not read.
const compose = (env) =>
  parse(run("docker-compose", ["--env-file=/dev/null", "-f", "deploy/compose.yaml", "config"], env));

function kustomize(...args) {
  const objects = parseAllDocuments(run("kubectl", ["kustomize", ...args], {})).map((document) => document.toJS());
  return (kind, name) => objects.find((each) => each.kind === kind && each.metadata.name.startsWith(name));
}

test("Compose refuses to start without secrets, and says how to make them", () => {
  expect(() => compose({})).toThrow("run deploy/make-env.sh first");
});

test("Compose accepts the stack, and each program finds its files where it looks", () => {
  const { services, secrets } = compose(SECRETS);
  const mounts = (service) => services[service].volumes.filter(({ type }) => type === "bind");
  const mounted = (service, path) => readFileSync(mounts(service).find(({ target }) => target === path).source, "utf8");
  for (const { source } of Object.keys(services).flatMap(mounts)) expect(existsSync(source), source).toBe(true);

  const { rule_files, scrape_configs } = parse(mounted("prometheus", "/etc/prometheus/prometheus.yaml"));
  expect(mounted("prometheus", `/etc/prometheus/${rule_files[0]}`)).toContain("HookscopeDown");
  const { source, target } = services.prometheus.secrets[0];
  expect(scrape_configs[0].authorization.credentials_file).toBe(target);
  expect(services.hookscope.environment[secrets[source].environment]).toBe("scrape");

  const { path } = parse(readProjectFile("dashboards/provisioning/dashboards/hookscope.yaml")).providers[0].options;
  for (const { uid } of dashboards) {
    expect(JSON.parse(mounted("grafana", `${path}/${uid.replace("hookscope-", "")}.json`)).uid).toBe(uid);
  }
});

test("in a pod, the gateway gets the main token and Prometheus only the scrape token", () => {
  const find = kustomize("deploy/kubernetes");
  const { metadata, spec } = find("Deployment", "gateway").spec.template;
  const secretOf = ({ env }, name) => env.find((variable) => variable.name === name).valueFrom.secretKeyRef;
  const [sidecar] = spec.initContainers;
  const { selector, podMetricsEndpoints } = find("PodMonitor", "hookscope").spec;
  expect(metadata.labels).toMatchObject(selector.matchLabels);
  expect(secretOf(spec.containers[0], "HOOKSCOPE_TOKEN")).toEqual(secretOf(sidecar, "HOOKSCOPE_TOKEN"));
  expect(podMetricsEndpoints).toMatchObject([
    { port: sidecar.ports[0].name, authorization: { credentials: secretOf(sidecar, "HOOKSCOPE_SCRAPE_TOKEN") } },
  ]);
});

test("the sidecar's port is stated, so that the variables of a Service named hookscope cannot replace it", () => {
  const [{ env, ports }] = kustomize("deploy/kubernetes")("Deployment", "gateway").spec.template.spec.initContainers;
  expect(env).toContainEqual({ name: "HOOKSCOPE_PORT", value: String(ports[0].containerPort) });
});

test("each tier of the fleet gets its files, and the Collector release that the stack has", () => {
  const find = kustomize("--load-restrictor=LoadRestrictionsNone", "deploy/fleet");
  const files = Object.keys(find("ConfigMap", "otel-fleet").data);
  for (const tier of ["otel-balancer", "otel-sampler"]) {
    const [{ image, args }] = find("StatefulSet", tier).spec.template.spec.containers;
    expect(image).toBe(compose(SECRETS).services.collector.image);
    for (const arg of args) expect(files).toContain(arg.replace("--config=/etc/otel/", ""));
  }
  expect(find("Service", "otel-sampler").spec.clusterIP).toBe("None");
});
