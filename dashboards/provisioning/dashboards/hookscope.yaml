# Generated from dashboards/src by `npm run dashboards`. Change config.ts there, not this file.
apiVersion: 1
providers:
  - name: hookscope
    type: file
    folder: Hookscope
    options:
      path: /etc/hookscope/dashboards
