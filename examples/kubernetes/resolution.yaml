# Lets one failed attempt be tried again. Copy host, step and turn from the Fleet's status.problems.
apiVersion: sub.sub.github.io/v1alpha1
kind: Resolution
metadata:
  name: retry-make-folder
spec:
  fleet: web
  host: web1.example.org
  step: make-folder
  turn: 2
  action: Retry
