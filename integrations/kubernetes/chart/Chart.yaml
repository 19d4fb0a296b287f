apiVersion: v2
name: sub-controller
description: Keeps the servers that Fleet objects describe to their steps, over SSH.
type: application
version: 0.0.0
appVersion: 0.0.0
