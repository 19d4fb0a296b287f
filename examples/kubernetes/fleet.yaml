apiVersion: v1
kind: ConfigMap
metadata:
  name: web-files
data:
  index.html: |
    <h1>{{ .vars.greeting }} from {{ .host.name }}</h1>
  app.env: |
    DB_PASSWORD={{ .secrets.DB_PASSWORD }}
---
apiVersion: sub.sub.github.io/v1alpha1
kind: Fleet
metadata:
  name: web
spec:
  mode: Observe # only plans and tests; Apply runs the steps
  interval: 5m
  credentials: {secretName: deploy}
  configMaps: [web-files]
  config:
    ssh: {user: deploy}
    collect:
      - type: gen/list
        hosts: [web1.example.org, web2.example.org]
    vars: {greeting: Hello}
    secrets:
      DB_PASSWORD:
        secretKeyRef: {name: db, key: password}
    provision:
      gen: web-1
      state_dir: ~/.sub
      rollout: # one host, then half at a time, each batch passing the test
        batches: [1, 50%]
        verify: true
      cmds:
        - name: make-folder # runs once, and fails rather than take over a folder that is there
          cmd: mkdir app
        - name: app # runs again when a file, var or secret changes, or the probe fails
          repeatable: true
          secrets: [DB_PASSWORD]
          files:
            - {src: index.html, dest: app/site/index.html, template: true, mode: "0644"}
            - {src: app.env, dest: app/app.env, template: true}
          cmd: gzip -kf app/site/index.html
          probe: gzip -t app/site/index.html.gz
    query:
      page: gzip -dc ~/app/site/index.html.gz
    test:
      greets: host.page contains host.name
