---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: fleetslices.sub.sub.github.io
spec:
  group: sub.sub.github.io
  names:
    categories:
    - sub
    kind: FleetSlice
    listKind: FleetSliceList
    plural: fleetslices
    singular: fleetslice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].name
      name: Fleet
      type: string
    - jsonPath: .status.hosts.total
      name: Hosts
      type: integer
    - jsonPath: .status.hosts.ok
      name: OK
      type: integer
    - jsonPath: .status.hosts.pending
      name: Pending
      type: integer
    - jsonPath: .status.hosts.failed
      name: Failed
      type: integer
    - jsonPath: .status.hosts.refused
      name: Refused
      type: integer
    - jsonPath: .status.hosts.unreachable
      name: Unreachable
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          FleetSlice holds what was last observed on up to 256 of a Fleet's hosts. The
          controller makes and writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Which hosts it has.
            properties:
              hosts:
                description: The hosts' names.
                items:
                  type: string
                maxItems: 256
                type: array
            required:
            - hosts
            type: object
          status:
            description: What they were found to be.
            properties:
              failedTests:
                description: How many checks have failed, where a check is one test
                  on one host, or on the fleet.
                type: integer
              hosts:
                description: How many hosts have each of sub's statuses.
                properties:
                  failed:
                    description: A step or a check has failed on them.
                    type: integer
                  held:
                    description: They are in spec.hold.
                    type: integer
                  not-started:
                    description: The rollout stopped before it came to them.
                    type: integer
                  ok:
                    description: They have nothing left to do.
                    type: integer
                  pending:
                    description: They have steps to run.
                    type: integer
                  refused:
                    description: Nothing runs on them until a person has settled something.
                    type: integer
                  running:
                    description: They are in a step, or in a batch of this Fleet's
                      rollout.
                    type: integer
                  skipped:
                    description: They are of another generation, or blank where claim
                      is false.
                    type: integer
                  total:
                    description: All of them.
                    type: integer
                  unreachable:
                    description: They did not answer, or did not let sub in.
                    type: integer
                required:
                - failed
                - not-started
                - ok
                - pending
                - refused
                - running
                - skipped
                - total
                - unreachable
                type: object
              members:
                description: Each host's state.
                items:
                  description: Member is how one host stands.
                  properties:
                    attempt:
                      description: The id of that attempt, for a Resolution.
                      type: string
                    failedTests:
                      description: How many tests fail on it.
                      type: integer
                    marked:
                      description: Whether a batch has begun on it, and has yet to
                        finish.
                      type: boolean
                    name:
                      description: Its name in the inventory.
                      type: string
                    reason:
                      description: Why it is skipped, refused or blocked.
                      type: string
                    retryAt:
                      description: When a repeatable step that failed may be tried
                        again.
                      format: date-time
                      type: string
                    status:
                      description: As in sub status, but failed for as long as the
                        latest attempt of its next step has.
                      type: string
                    step:
                      description: The step that is running, interrupted or failed,
                        or else the next to run.
                      type: string
                    turn:
                      description: The turn in which that step began.
                      type: integer
                    unfinished:
                      description: Whether it had work left when its ledger was last
                        read. No reachability filter drops such a host.
                      type: boolean
                  required:
                  - name
                  - status
                  type: object
                type: array
              mistakes:
                description: What is wrong with the Fleet, and kept the hosts from
                  being observed.
                items:
                  description: Problem is one thing that is wrong, on any number of
                    hosts. Secrets are masked in it.
                  properties:
                    attempt:
                      description: The attempt that it would name. The FleetSlices
                        have the other hosts' attempts.
                      type: string
                    began:
                      description: When the latest of all these hosts' attempts began,
                        if a Resolution can settle them.
                      format: date-time
                      type: string
                    count:
                      description: How many hosts have it.
                      type: integer
                    detail:
                      description: What the first of them said, such as the end of
                        a log.
                      type: string
                    hints:
                      description: What to do.
                      items:
                        type: string
                      type: array
                    hosts:
                      description: The first few of them.
                      items:
                        type: string
                      type: array
                    message:
                      description: What happened.
                      type: string
                    reason:
                      description: Why the hosts are refused, if they are.
                      type: string
                    step:
                      description: The step that a Resolution for the first of them
                        would name.
                      type: string
                    turn:
                      description: The turn in which that step began.
                      type: integer
                  required:
                  - message
                  type: object
                type: array
              problems:
                description: What is wrong, grouped by cause. Only the first ten are
                  listed.
                items:
                  description: Problem is one thing that is wrong, on any number of
                    hosts. Secrets are masked in it.
                  properties:
                    attempt:
                      description: The attempt that it would name. The FleetSlices
                        have the other hosts' attempts.
                      type: string
                    began:
                      description: When the latest of all these hosts' attempts began,
                        if a Resolution can settle them.
                      format: date-time
                      type: string
                    count:
                      description: How many hosts have it.
                      type: integer
                    detail:
                      description: What the first of them said, such as the end of
                        a log.
                      type: string
                    hints:
                      description: What to do.
                      items:
                        type: string
                      type: array
                    hosts:
                      description: The first few of them.
                      items:
                        type: string
                      type: array
                    message:
                      description: What happened.
                      type: string
                    reason:
                      description: Why the hosts are refused, if they are.
                      type: string
                    step:
                      description: The step that a Resolution for the first of them
                        would name.
                      type: string
                    turn:
                      description: The turn in which that step began.
                      type: integer
                  required:
                  - message
                  type: object
                type: array
              revision:
                description: The Fleet's revision that the hosts were compared with.
                type: string
              running:
                description: The steps that hosts are in. Only the first ten are listed.
                items:
                  description: RunningStep is a step that has begun on some hosts,
                    and has yet to end.
                  properties:
                    count:
                      description: How many hosts are in it.
                      type: integer
                    hosts:
                      description: The first few of them.
                      items:
                        type: string
                      type: array
                    step:
                      description: Its name.
                      type: string
                  required:
                  - count
                  - hosts
                  - step
                  type: object
                type: array
              warnings:
                description: What is odd, and stops nothing. Only the first ten are
                  listed.
                items:
                  description: Problem is one thing that is wrong, on any number of
                    hosts. Secrets are masked in it.
                  properties:
                    attempt:
                      description: The attempt that it would name. The FleetSlices
                        have the other hosts' attempts.
                      type: string
                    began:
                      description: When the latest of all these hosts' attempts began,
                        if a Resolution can settle them.
                      format: date-time
                      type: string
                    count:
                      description: How many hosts have it.
                      type: integer
                    detail:
                      description: What the first of them said, such as the end of
                        a log.
                      type: string
                    hints:
                      description: What to do.
                      items:
                        type: string
                      type: array
                    hosts:
                      description: The first few of them.
                      items:
                        type: string
                      type: array
                    message:
                      description: What happened.
                      type: string
                    reason:
                      description: Why the hosts are refused, if they are.
                      type: string
                    step:
                      description: The step that a Resolution for the first of them
                        would name.
                      type: string
                    turn:
                      description: The turn in which that step began.
                      type: integer
                  required:
                  - message
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
