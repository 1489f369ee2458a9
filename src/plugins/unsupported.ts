// Members of OpenClaw's plugin API that belong to a gateway. Plugins probe and copy the API, so each is an own,
// enumerable function and there is no catch-all. `registerContextEngine` is left out on purpose: a plugin that finds
// it registers an engine instead of its hooks.
const REGISTRARS = `AgentEventSubscription AgentHarness AgentToolResultMiddleware AutoEnableProbe BoardWidgetContentKind
  Channel Cli CliBackend CodexAppServerExtensionFactory Command CompactionProvider ConfigMigration ControlUiDescriptor
  DecisionProvider DetachedTaskRuntime EmbeddingProvider GatewayAccessPolicy GatewayDiscoveryService GatewayMethod Hook
  HostedMediaResolver HttpRoute ImageGenerationProvider InteractiveHandler McpServerConnectionResolver
  MediaUnderstandingProvider MemoryCapability MemoryCorpusSupplement MemoryPromptPreparation MemoryPromptSupplement
  MigrationProvider ModelCatalogProvider MusicGenerationProvider NodeCliFeature NodeHostCommand NodeInvokePolicy Provider
  RealtimeTranscriptionProvider RealtimeVoiceProvider Reload SecurityAuditCollector Service SessionAction SessionCatalog
  SessionSchedulerJob SpeechProvider TextTransforms Tool ToolMetadata TranscriptSourceProvider VideoGenerationProvider
  WebFetchProvider WebSearchProvider WidgetPresenter WorkerProvider`.split(/\s+/);

/** The members of `api` that Hookscope does not host. Each reports its name and answers that nothing was done. */
export function unsupportedApi(report: (member: string) => void) {
  const stub =
    (member: string, answer?: unknown) =>
    (..._: unknown[]) => {
      report(member);
      return answer;
    };
  const stubs = (...members: string[]) => Object.fromEntries(members.map((member) => [member, stub(member)]));
  const workflow = {
    ...stubs("registerSessionSchedulerJob"),
    sendSessionAttachment: stub("sendSessionAttachment", Promise.resolve({ ok: false, error: "unsupported" })),
    scheduleSessionTurn: stub("scheduleSessionTurn", Promise.resolve()),
    unscheduleSessionTurnsByTag: stub("unscheduleSessionTurnsByTag", Promise.resolve({ removed: 0, failed: 0 })),
  };
  const events = {
    ...stubs("registerAgentEventSubscription"),
    emitAgentEvent: stub("emitAgentEvent", { emitted: false, reason: "unsupported" }),
  };
  const runContext = { ...stubs("getRunContext", "clearRunContext"), setRunContext: stub("setRunContext", false) };
  return {
    ...stubs("onConversationBindingResolved", ...REGISTRARS.map((name) => `register${name}`)),
    ...workflow,
    ...events,
    ...runContext,
    runContext,
    agent: { events },
    session: { workflow, controls: stubs("registerSessionAction", "registerControlUiDescriptor") },
    runtime: {
      system: {
        enqueueSystemEvent: stub("runtime.system.enqueueSystemEvent", false),
        requestHeartbeatNow: stub("runtime.system.requestHeartbeatNow"),
      },
    },
  };
}
