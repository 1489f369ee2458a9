# From the repository's root: docker build -f deploy/Dockerfile -t hookscope .

FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY .npmrc package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
# Packing builds, and the image then holds what the npm package does.
RUN npm pack && tar -xzf hookscope-*.tgz && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package .
RUN ln -s /app/dist/cli/main.js /usr/local/bin/hookscope && install -d -o node -g node -m 0700 /var/lib/hookscope

# A container's loopback is out of others' reach. Bound like this, every route but the probes needs a token.
ENV NODE_ENV=production HOOKSCOPE_HOST=0.0.0.0 HOOKSCOPE_PORT=9470 HOOKSCOPE_STATE_DIR=/var/lib/hookscope
# The user `node`, as a number so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /var/lib/hookscope
EXPOSE 9470
HEALTHCHECK --interval=15s --timeout=5s --start-period=10s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.HOOKSCOPE_PORT}/healthz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["hookscope"]
CMD ["serve"]
