---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: fleets.sub.sub.github.io
spec:
  group: sub.sub.github.io
  names:
    categories:
    - sub
    kind: Fleet
    listKind: FleetList
    plural: fleets
    singular: fleet
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Synced")].status
      name: Synced
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.hosts.total
      name: Hosts
      type: integer
    - jsonPath: .status.hosts.ok
      name: OK
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Fleet is a set of servers, and the steps and tests that sub keeps them to.
          Deleting it touches no host.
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
            description: What the hosts are to be.
            properties:
              allow:
                description: The reasons for which a host is not to be refused, as
                  with sub provision --allow.
                items:
                  enum:
                  - ahead
                  - out-of-order
                  - requires
                  - moved
                  - dropped
                  type: string
                type: array
              config:
                description: What a sub.toml would hold, less the keys that reach
                  the controller's machine. Beside file, it may hold only secrets.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configMaps:
                description: The ConfigMaps whose keys are the files that src, script,
                  gen/file and file name.
                items:
                  type: string
                maxItems: 64
                type: array
              credentials:
                description: How to log in.
                properties:
                  secretName:
                    description: 'A Secret with ssh-privatekey, known_hosts and, if
                      sudo asks for one, sudo-password. It needs the label sub.sub.github.io/usable:
                      "true".'
                    minLength: 1
                    type: string
                required:
                - secretName
                type: object
                x-kubernetes-preserve-unknown-fields: true
              file:
                description: A TOML file in the ConfigMaps, in place of config.
                type: string
              hold:
                description: The names of hosts that are neither observed nor changed.
                  They stay in the fleet, for templates, expressions and fleet steps.
                items:
                  type: string
                type: array
              interval:
                default: 5m
                description: The pause between rounds, of a second or more. A change
                  to the spec, or to a Secret or ConfigMap that it names, starts one
                  at once.
                type: string
              mode:
                default: Apply
                description: Apply runs the steps that are pending. Observe only plans
                  and tests.
                enum:
                - Apply
                - Observe
                type: string
              suspend:
                description: While it is true, running steps finish, and no step or
                  round starts.
                type: boolean
              windows:
                description: If there are any, a batch starts only while one of them
                  is open. Hosts are observed at any time.
                items:
                  description: Window is a time, which comes again and again, in which
                    hosts may be changed.
                  properties:
                    cron:
                      description: When it opens, in the five fields of a crontab,
                        such as "0 2 * * 1-5".
                      type: string
                    duration:
                      description: How long it stays open, such as 90m.
                      type: string
                    timeZone:
                      description: The zone that cron is read in, such as Europe/Paris.
                        The default is UTC.
                      type: string
                  required:
                  - cron
                  - duration
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                type: array
            required:
            - credentials
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: What they were found to be.
            properties:
              conditions:
                description: |-
                  Synced: the spec is valid, and a round ran. Ready: every host is done, and passes its tests.
                  Reconciling, only while the controller is at work; and Stalled, only while it cannot go on without a person.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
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
              observedGeneration:
                description: The generation of the spec that is being worked on. It
                  is -1 until the controller has seen the Fleet.
                format: int64
                type: integer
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
              resolutions:
                additionalProperties:
                  format: date-time
                  type: string
                description: When each of the latest Resolutions without an attempt
                  was first made, by a digest of its name and spec.
                type: object
              revision:
                description: The version of the config, its files and its secrets
                  that is being worked on.
                properties:
                  id:
                    description: What sub history shows as the commit.
                    type: string
                  time:
                    description: Later than that of every revision before. A host
                      refuses an earlier one that would take a step back.
                    format: date-time
                    type: string
                required:
                - id
                - time
                type: object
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
        x-kubernetes-validations:
        - message: the name of a Fleet may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
