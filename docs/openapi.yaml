openapi: 3.1.0
info:
  title: sigmawatch
  version: "1"
  description: >-
    The routes of `monitor serve`; http.md is the manual. Times are Unix seconds. Indices count a stream's
    samples from 0, and a range includes its end. Every GET but `/query` also answers HEAD. The nodes of a
    cluster call each other at `/cluster/call`, which is no part of this interface.
servers:
  - url: http://127.0.0.1:8750
security: [{bearer: []}, {basic: []}, {influx2: []}, {}]
tags:
  - {name: streams}
  - {name: incidents}
  - {name: senders, description: What Prometheus and the InfluxDB clients call. See prometheus.md.}
  - {name: operations}

paths:
  /v1/streams:
    get:
      operationId: listStreams
      tags: [streams]
      summary: List streams
      parameters:
        - $ref: "#/components/parameters/search"
        - name: order
          in: query
          description: "`worst` puts open alerts first, by severity, then failed fits, then the rest by score."
          schema: {enum: [name, worst], default: name}
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of streams.
          content:
            application/json:
              schema:
                type: object
                required: [streams, total]
                properties:
                  streams: {type: array, items: {$ref: "#/components/schemas/Stream"}}
                  total: {$ref: "#/components/schemas/Count"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getStream
      tags: [streams]
      summary: Describe a stream
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: putStream
      tags: [streams]
      summary: Change settings, creating the stream if need be
      description: >-
        Settings that are left out stay, and null hands one back to the configuration. A change of any but
        `threshold`, `debounce`, `min`, `max`, `silence_after` and `accept_after` starts a new generation, with a new warm-up.
      parameters:
        - {name: create, in: query, description: "If false, a stream that does not exist is a 404.", schema: {type: boolean, default: true}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                detector:
                  type: [string, "null"]
                  description: One of the `detectors` of `/v1/status`.
                  examples: [auto, spc, mlp, matrix_profile, usad]
                options:
                  type: [object, "null"]
                  description: The detector's own, such as `window`.
                  additionalProperties: {type: [string, number, boolean, "null"]}
                train: {type: [integer, string, "null"], minimum: 1, maximum: 1000000, examples: [1000, 7d]}
                threshold: {type: [number, "null"], exclusiveMinimum: 0}
                direction: {enum: [up, down, both, null]}
                debounce: {type: [integer, "null"], minimum: 1, maximum: 1000000}
                history: {type: [integer, "null"], minimum: 1, maximum: 1048576}
                counter: {type: [boolean, "null"]}
                min: {type: [number, "null"]}
                max: {type: [number, "null"]}
                wraps_at: {type: [number, "null"], exclusiveMinimum: 0}
                silence_after:
                  type: [string, number, boolean, "null"]
                  description: A duration, or seconds. False or `never` turns the alert off.
                  examples: [2h, false]
                accept_after: {type: [string, number, "null"], description: "A duration, seconds, or `never`."}
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/Unknown"}
        "429": {$ref: "#/components/responses/Full"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteStream
      tags: [streams]
      summary: Delete a stream, with its rows, alerts and marks
      responses:
        "204": {description: Deleted.}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/samples:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: postSamples
      tags: [streams]
      summary: Add samples, creating the stream if need be
      parameters:
        - name: scores
          in: query
          description: Wait until the samples are scored, and return their scores.
          schema: {type: boolean, default: false}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [values]
              properties:
                values:
                  description: A value for each sample, or a row with one for each channel. Null is missing.
                  anyOf:
                    - {type: array, items: {type: [number, boolean, "null"]}}
                    - type: array
                      items: {type: array, minItems: 1, maxItems: 512, items: {type: [number, boolean, "null"]}}
                    - type: array
                      description: Rows that name some of the channels.
                      items: {type: object, additionalProperties: {type: [number, boolean, "null"]}}
                timestamps:
                  description: One for each sample, as Unix seconds or RFC 3339. Without them, the service's clock.
                  type: [array, "null"]
                  items: {type: [number, string]}
                offset:
                  description: The index of the first sample. If given, it alone decides what is a repeat.
                  type: [integer, "null"]
                  minimum: 0
                channels:
                  description: The channels' names. Once given, they cannot change.
                  type: [array, "null"]
                  uniqueItems: true
                  items: {type: string, maxLength: 1024}
      responses:
        "200":
          description: The samples are durable.
          content:
            application/json:
              schema:
                type: object
                required: [accepted, late, skipped, samples]
                properties:
                  accepted: {$ref: "#/components/schemas/Count", description: "Stored, late ones included."}
                  late: {$ref: "#/components/schemas/Count", description: Those of them that came after newer ones.}
                  skipped: {$ref: "#/components/schemas/Count", description: Repeats of stored samples.}
                  samples: {$ref: "#/components/schemas/Count", description: "All that the stream now has, but for late ones."}
                  ignored: {const: true, description: A rule of the configuration drops this stream's samples.}
                  scores: {$ref: "#/components/schemas/Numbers", description: One for each sample sent.}
        "400": {$ref: "#/components/responses/Invalid"}
        "409":
          description: The offset leaves a hole. Nothing is stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Full"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/scores:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getScores
      tags: [streams]
      summary: Read logged values and scores
      parameters:
        - $ref: "#/components/parameters/firstRow"
        - $ref: "#/components/parameters/rows"
        - name: format
          in: query
          schema: {enum: [json, arrow], default: json}
      responses:
        "200":
          description: A page of rows.
          content:
            application/json:
              schema:
                type: object
                required: [start, values, expected, lower, upper, scores, timestamps, generations, next]
                properties:
                  start:
                    $ref: "#/components/schemas/Count"
                    description: Later than was asked for, where rows are no longer kept.
                  values: {$ref: "#/components/schemas/Values", description: "A counter's are its rates."}
                  expected: {$ref: "#/components/schemas/Values", description: From earlier samples alone.}
                  lower: {$ref: "#/components/schemas/Values", description: The lower edge of the expected band.}
                  upper: {$ref: "#/components/schemas/Values", description: Its upper edge.}
                  readings: {$ref: "#/components/schemas/Numbers", description: "A counter's totals, as sent."}
                  scores: {$ref: "#/components/schemas/Numbers"}
                  timestamps: {type: array, items: {type: number}}
                  generations: {type: array, items: {$ref: "#/components/schemas/Count"}}
                  next: {type: [integer, "null"], description: "The next page's start, or null at the end."}
            application/vnd.apache.arrow.stream:
              schema:
                description: >-
                  The columns index, generation, timestamp, score and reading, and value, expected, lower and upper
                  as lists of channels.
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/plot:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getPlot
      tags: [streams]
      summary: The same rows, thinned and ordered for drawing
      description: >-
        Of over 2,000 rows it keeps each line's lowest and highest in each of 1,000 stretches, so that no
        spike is lost.
      parameters:
        - $ref: "#/components/parameters/firstRow"
        - $ref: "#/components/parameters/rows"
        - {name: channels, in: query, description: Their numbers with commas between., schema: {type: string, default: "0"}}
      responses:
        "200":
          description: Columns with an item for each row that is kept.
          content:
            application/json:
              schema:
                type: object
                required: [start, stop, timed, period, indices, timestamps, late_timestamps, scores, channels]
                properties:
                  start: {$ref: "#/components/schemas/Count"}
                  stop: {$ref: "#/components/schemas/Count", description: The index after the last row.}
                  timed:
                    type: boolean
                    description: The rows are in order of time. If a tenth of the times repeat, they are by index.
                  period:
                    type: [array, "null"]
                    items: {type: number}
                    description: The first and last time, without stray ones far outside the rest.
                  indices: {type: array, items: {$ref: "#/components/schemas/Count"}}
                  timestamps: {type: array, items: {type: number}}
                  late_timestamps: {type: array, items: {type: number}, description: "Of late samples, thinned too."}
                  scores: {$ref: "#/components/schemas/Numbers"}
                  channels:
                    type: array
                    items:
                      type: object
                      required: [channel, values, expected, lower, upper, late]
                      properties:
                        channel: {$ref: "#/components/schemas/Count"}
                        values: {$ref: "#/components/schemas/Numbers"}
                        expected: {$ref: "#/components/schemas/Numbers"}
                        lower: {$ref: "#/components/schemas/Numbers"}
                        upper: {$ref: "#/components/schemas/Numbers"}
                        late: {$ref: "#/components/schemas/Numbers"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/relearn:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: relearnStream
      tags: [streams]
      summary: Start a new generation, with a new warm-up or from a past time
      requestBody:
        description: With either key, the detector is fitted on the logged samples of that time, without marked incidents
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                since: {type: number, description: Unix seconds}
                until: {type: number, description: Unix seconds}
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/accept:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: acceptStream
      tags: [streams]
      summary: Take the stream's present state as the new normal
      description: A silent stream ends, one with an open alert relearns, and any other stops waiting for its old values.
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/end:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: endStream
      tags: [streams]
      summary: Say that the source has finished, so that its silence raises no alert
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/marks:
    parameters: [{$ref: "#/components/parameters/id"}]
    put:
      operationId: putMark
      tags: [streams]
      summary: Label a range of samples for the calibration report
      description: It replaces a mark on the same range, and a null label removes that mark.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [start, end, label]
              properties:
                start: {$ref: "#/components/schemas/Count"}
                end: {$ref: "#/components/schemas/Count"}
                label: {enum: [real, "false", missed, null]}
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/streams/{id}/report:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getReport
      tags: [streams]
      summary: The calibration report, with the stream's marks as labels
      parameters:
        - name: budget
          in: query
          description: The false alerts to allow.
          schema: {type: string, examples: [1/week, 2 per 100000 samples]}
        - {name: timezone, in: query, description: For its times. UTC by default., schema: {type: string, examples: [Europe/Oslo]}}
      responses:
        "200": {$ref: "#/components/responses/Page"}
        "400":
          $ref: "#/components/responses/Invalid"
          description: The budget cannot be read, or the stream has no scores yet.
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/alerts:
    get:
      operationId: listAlerts
      tags: [streams]
      summary: List alerts, newest first
      parameters:
        - {name: stream, in: query, description: Only this stream's., schema: {type: string}}
        - $ref: "#/components/parameters/active"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of alerts.
          content:
            application/json:
              schema:
                type: object
                required: [alerts, total]
                properties:
                  alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
                  total: {$ref: "#/components/schemas/Count"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/incidents:
    get:
      operationId: listIncidents
      tags: [incidents]
      summary: List incidents, open ones first by severity, then the newest first
      parameters:
        - $ref: "#/components/parameters/active"
        - $ref: "#/components/parameters/severity"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page of incidents. `open` and `last_day` count all of them, whatever the filters.
          content:
            application/json:
              schema:
                type: object
                required: [incidents, total, open, last_day]
                properties:
                  incidents: {type: array, items: {$ref: "#/components/schemas/Incident"}}
                  total: {$ref: "#/components/schemas/Count"}
                  open: {type: object, description: By severity., additionalProperties: {type: integer}}
                  last_day:
                    description: By severity, how many began in each of 24 hours from `start_time`.
                    type: object
                    additionalProperties: {type: [array, number], items: {type: integer}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/incidents/{incident}:
    get:
      operationId: getIncident
      tags: [incidents]
      summary: One incident, or the one that it has since joined, with its `alerts`
      parameters: [{name: incident, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: The incident., content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/mutes:
    get:
      operationId: listMutes
      tags: [incidents]
      summary: List mutes, the last to end first
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema: {type: object, properties: {mutes: {type: array, items: {$ref: "#/components/schemas/Mute"}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: addMute
      tags: [incidents]
      summary: Notify no one of these streams' alerts that fire in a range of time
      description: With no `stream`, `match` or `labels`, it covers every stream.
      requestBody: {required: true, content: &mute {application/json: {schema: {$ref: "#/components/schemas/Mute"}}}}
      responses:
        "201": {description: "The mute, with its id.", content: *mute}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure", description: "Also 429, at 1,000 mutes that have not ended."}

  /v1/mutes/{mute}:
    delete:
      operationId: removeMute
      tags: [incidents]
      summary: Remove a mute
      parameters: [{name: mute, in: path, required: true, schema: {type: string}}]
      responses:
        "204": {description: Removed.}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/delete:
    post:
      operationId: deleteStreams
      tags: [streams]
      summary: Delete the streams that meet all of the conditions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              properties: &selector
                stream: {type: [string, "null"], description: A whole name.}
                match: {type: [string, "null"], description: A glob of names.}
                labels: {type: object, additionalProperties: {type: string}, description: A glob for each label.}
      responses:
        "200":
          description: How many they were.
          content: {application/json: {schema: {type: object, properties: {deleted: {type: integer}}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/export:
    post:
      operationId: export
      tags: [streams]
      summary: All rows of some streams, late ones too
      parameters:
        - {name: stream, in: query, description: "One stream, in place of a body.", schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [streams]
              properties: {streams: {type: array, minItems: 1, items: {type: string}}}
      responses:
        "200":
          description: >-
            Whole Arrow IPC streams, one after another, with the column `stream` and those of `/scores`. A late
            row's index is -1. Each one's metadata names the rows that are lost.
          content: {application/vnd.apache.arrow.stream: {}}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure", description: "Also 501, for a body in a cluster."}

  /v1/status:
    get:
      operationId: getStatus
      tags: [operations]
      summary: How many streams are watched, and what is wrong with the service
      responses:
        "200":
          description: In a cluster, it covers every node.
          content:
            application/json:
              schema:
                type: object
                required: [streams, watched, problems, detectors, token, replica_labels]
                properties:
                  streams:
                    description: Streams by `state`.
                    type: object
                    additionalProperties: {$ref: "#/components/schemas/Count"}
                  watched:
                    $ref: "#/components/schemas/Count"
                    description: Streams that are scored, and have neither ended nor fallen silent.
                  problems:
                    type: array
                    items:
                      type: object
                      required: [kind, message]
                      properties:
                        kind: {enum: [unavailable, refused, failed, damaged, configuration, notifications]}
                        message: {type: string}
                  detectors: {type: array, items: {type: string}, description: Those that a request may name.}
                  token: {type: boolean, description: Whether clients need a token.}
                  replica_labels: {type: array, items: {type: string}, description: Those left out of names.}
        default: {$ref: "#/components/responses/Failure"}

  /api/v1/write:
    post:
      operationId: writePrometheus
      tags: [senders]
      summary: Prometheus remote write, 1.0 and 2.0
      requestBody:
        required: true
        description: Compressed with Snappy.
        content:
          application/x-protobuf: {}
          application/x-protobuf;proto=io.prometheus.write.v2.Request: {}
      responses:
        "204": {description: The samples are durable.}
        "400": {$ref: "#/components/responses/Partial"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415":
          description: Another content type or encoding.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Failure"}

  /write:
    post:
      <<: &lineProtocol
        tags: [senders]
        parameters:
          - name: precision
            in: query
            description: The timestamps' unit. `db`, `rp`, `bucket` and `org` tell two sources of one name apart.
            schema: {enum: [ns, "n", us, u, ms, s, m, h], default: ns}
        requestBody: {required: true, content: {text/plain: {schema: {type: string}}}}
        responses:
          "204": {description: The samples are durable.}
          "400": {$ref: "#/components/responses/Partial"}
          "413": {$ref: "#/components/responses/TooLarge"}
          "503": {$ref: "#/components/responses/Unavailable"}
          default: {$ref: "#/components/responses/Failure"}
      operationId: writeInflux1
      summary: InfluxDB 1 line protocol
      security: &influx1 [{bearer: []}, {basic: []}, {influx2: []}, {influx1: []}, {}]

  /api/v2/write:
    post:
      <<: *lineProtocol
      operationId: writeInflux2
      summary: InfluxDB 2 line protocol

  /v1/metrics:
    post:
      operationId: writeOtlp
      tags: [senders]
      summary: OpenTelemetry metrics, by OTLP over HTTP
      requestBody:
        required: true
        description: An ExportMetricsServiceRequest, plain or in gzip.
        content: &otlp {application/x-protobuf: {}, application/json: {schema: {type: object}}}
      responses:
        "200":
          description: An ExportMetricsServiceResponse. Refused points are in `partialSuccess`; the others are durable.
          content: *otlp
        default:
          description: For 400, 413, 503 and 504, a google.rpc.Status in the request's type. Others are as elsewhere.
          content: *otlp

  /query:
    get:
      <<: &createDatabase
        tags: [senders]
        summary: Answer CREATE DATABASE, which InfluxDB 1 writers send first. It does nothing
        security: *influx1
        parameters: [{name: q, in: query, schema: {type: string, examples: [CREATE DATABASE telegraf]}}]
        responses:
          "200":
            description: No results.
            content:
              application/json:
                schema: {type: object, required: [results], properties: {results: {type: array, maxItems: 0}}}
          "400": {$ref: "#/components/responses/Invalid"}
          default: {$ref: "#/components/responses/Failure"}
      operationId: getQuery
    post:
      <<: *createDatabase
      operationId: postQuery
      requestBody:
        content: {application/x-www-form-urlencoded: {schema: {type: object, properties: {q: {type: string}}}}}

  /ping:
    get:
      operationId: ping
      tags: [senders]
      summary: The probe of InfluxDB clients
      security: []
      responses:
        "204": {description: The service is up.}

  /healthz:
    get:
      operationId: healthy
      tags: [operations]
      summary: Whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Fine"}

  /readyz:
    get:
      operationId: ready
      tags: [operations]
      summary: Whether samples can be taken now
      security: []
      responses:
        "200": {$ref: "#/components/responses/Fine"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      operationId: scrape
      tags: [operations]
      summary: Metrics for Prometheus
      parameters:
        - {name: "name[]", in: query, description: Only these metrics., schema: {type: array, items: {type: string}}}
      responses:
        "200": {description: The text format 0.0.4., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Failure"}

  /:
    get:
      operationId: dashboard
      tags: [operations]
      summary: The dashboard
      parameters:
        - {name: incident, in: query, description: Open this incident's page., schema: {type: string}}
        - {name: stream, in: query, description: Open this stream's page., schema: {type: string}}
        - {name: from, in: query, description: Show the samples from this index., schema: {type: integer}}
        - {name: to, in: query, description: And up to this one., schema: {type: integer}}
        - {name: at, in: query, description: Single out the last alert that had fired by this time., schema: {type: number}}
      responses:
        "200": {$ref: "#/components/responses/Page"}
        default: {$ref: "#/components/responses/Failure"}

  /dashboard/{file}:
    get:
      operationId: dashboardFile
      tags: [operations]
      summary: The dashboard's scripts, style and icon
      parameters: [{name: file, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: The file., content: {text/javascript: {}, text/css: {}, image/svg+xml: {}}}
        "404": {$ref: "#/components/responses/Unknown"}
        default: {$ref: "#/components/responses/Failure"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: Needed only if the service has a token.}
    basic: {type: http, scheme: basic, description: "Any user name, and the token as the password."}
    influx2: {type: apiKey, in: header, name: Authorization, description: "`Token`, a space, and the token."}
    influx1: {type: apiKey, in: query, name: p}

  parameters:
    id:
      name: id
      in: path
      required: true
      description: The stream's name, percent-encoded whole, slashes too.
      schema: {type: string, minLength: 1, maxLength: 1024, not: {enum: [".", ".."]}}
    search:
      name: search
      in: query
      description: Words that a stream's name must all hold, in any letter case.
      schema: {type: string, default: ""}
    active: {name: active, in: query, description: Only open ones., schema: {type: boolean, default: false}}
    severity: {name: severity, in: query, description: Only those of it., schema: {$ref: "#/components/schemas/Severity"}}
    since: {name: since, in: query, description: Only those that are open or ended then or later., schema: {type: number}}
    until: {name: until, in: query, description: Only those that had begun by then., schema: {type: number}}
    firstRow:
      name: start
      in: query
      description: The first index. A negative one counts from the end.
      schema: {type: integer, default: 0}
    rows:
      name: limit
      in: query
      description: Rows. A page holds at most 1,000,000 values, over all channels.
      schema: {type: integer, minimum: 0, default: 1000000}
    start: {name: start, in: query, description: Items to skip., schema: {type: integer, minimum: 0, default: 0}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 100000, default: 1000}}

  responses:
    Stream:
      description: The stream's description.
      content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
    Page:
      description: A web page.
      content: {text/html: {schema: {type: string}}}
    Fine:
      description: "Yes."
      content:
        application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}
    Invalid:
      description: The request is at fault. Nothing has changed.
      content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Partial:
      description: Some or all series were refused. The others are durable.
      content: *error
    Unknown:
      description: There is nothing of that name.
      content: *error
    TooLarge:
      description: The request is past a limit of size. Nothing is stored.
      content: *error
    Full:
      description: The service is at `max_streams` or `max_memory`.
      content: *error
    Unavailable:
      description: The service cannot take it just now. Try again.
      headers: {Retry-After: {required: true, description: Seconds., schema: {type: integer}}}
      content: *error
    Failure:
      description: 401 without the token, 403 for another site's page or an unknown host, 408, 500, 503 or 504.
      content: *error

  schemas:
    Count: {type: integer, minimum: 0}
    Severity: {enum: [info, warning, critical]}
    Numbers:
      description: Null stands for a missing value, and for the score of one or of a warm-up sample.
      type: array
      items: {type: [number, "null"]}
    Values:
      description: A number for each row, or a list with one for each channel. Null where there is none.
      anyOf: [{$ref: "#/components/schemas/Numbers"}, {type: array, items: {$ref: "#/components/schemas/Numbers"}}]
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        code: {const: invalid, description: For InfluxDB 2 clients.}
        message: {type: string, description: The same as `error`.}

    Stream:
      type: object
      required: [id, detector, options, train, train_seconds, threshold, direction, debounce, history, counter, min,
        max, wraps_at, silence_after, origins, state, warmup, error, timed, ended, silent, silence, generation,
        generation_start, channels, channel_names, labels, samples, scored, last_timestamp, last_received, score,
        alerts, alert, marks]
      properties:
        id: {type: string}
        detector: {type: string}
        options: {type: object, description: The detector's own.}
        train: {type: [integer, string], description: "The warm-up: samples, or a duration."}
        train_seconds: {type: [number, "null"], description: The span of time that ends the warm-up.}
        threshold: {type: number, description: A score at or above it is flagged.}
        direction: {enum: [up, down, both]}
        debounce: {type: integer, description: Flagged samples in a row before an alert fires.}
        history: {type: [integer, "null"], description: Null leaves it to the detector.}
        counter: {type: boolean, description: The rise per second is scored and logged.}
        min: {type: [number, "null"], description: A value below it alerts.}
        max: {type: [number, "null"], description: A value above it alerts.}
        wraps_at: {type: [number, "null"], description: "The value that is the same as 0, as 360 is for an angle."}
        silence_after: {type: [number, "null"], description: Seconds. 0 is never; null goes by the usual interval.}
        accept_after: {type: number, description: Seconds for which a page may outlast its alert.}
        origins:
          description: Where each setting comes from.
          type: object
          additionalProperties: {enum: [api, rule, default]}
        state: {enum: [warming, fitting, scoring, failed, expired]}
        warmup:
          description: How far it is, while the state is `warming`.
          type: [object, "null"]
          required: [samples, seconds, progress]
          properties:
            samples: {$ref: "#/components/schemas/Count"}
            seconds: {type: [number, "null"], description: "Null, unless a span of time can end the warm-up."}
            progress: {type: number, minimum: 0, maximum: 1}
        error: {type: [string, "null"], description: Why the detector failed.}
        timed: {type: boolean, description: The detector sees the samples' timestamps.}
        reference:
          type: [object, "null"]
          description: The first and last sample that this generation learned from, if `relearn` was given a time.
          properties: {start: {type: integer}, end: {type: integer}}
        ended: {type: boolean, description: No more samples are expected.}
        silent: {type: boolean, description: It has an open alert of the kind `silent`.}
        silence: {enum: [warning, critical, null], description: That alert's severity.}
        generation: {$ref: "#/components/schemas/Count"}
        generation_start: {$ref: "#/components/schemas/Count", description: The index where its warm-up began.}
        channels: {type: integer, minimum: 0, maximum: 512, description: 0 until the first sample.}
        channel_names: {type: [array, "null"], items: {type: string}}
        labels:
          description: Those in a name like `up{job="api"}`, with the rest of the name as `__name__`.
          type: object
          additionalProperties: {type: string}
        samples: {$ref: "#/components/schemas/Count", description: Acknowledged.}
        scored: {$ref: "#/components/schemas/Count", description: "Processed, warm-up included."}
        last_timestamp: {type: [number, "null"], description: The latest that a sender gave.}
        last_received: {type: [number, "null"], description: When the service last heard from the stream.}
        score: {type: [number, "null"], description: The latest.}
        alerts: {$ref: "#/components/schemas/Count", description: Anomaly alerts so far.}
        alert:
          description: The open anomaly alert.
          anyOf: [{$ref: "#/components/schemas/Alert"}, {type: "null"}]
        marks:
          type: array
          maxItems: 1000
          items:
            type: object
            required: [start, end, label]
            properties:
              start: {$ref: "#/components/schemas/Count"}
              end: {$ref: "#/components/schemas/Count"}
              label: {enum: [real, "false", missed]}
        muted: {type: array, items: {type: array, items: {type: number}}, description: The start and end of each of its mutes.}
        rank: {type: number, description: Only with `order=worst`. Higher is worse; the scale may change.}

    Incident:
      type: object
      required: [id, severity, start_time, last_time, end_time, summary, streams, labels, muted, notify_severity]
      properties:
        id: {type: string}
        severity: {$ref: "#/components/schemas/Severity"}
        start_time: {type: number}
        last_time: {type: number, description: When its newest alert fired.}
        end_time: {type: [number, "null"], description: Null while it is open.}
        summary: {type: string}
        streams: {type: array, items: {type: string}, description: The likeliest cause first.}
        labels: {type: object, additionalProperties: {type: string}, description: Those that all of its streams share.}
        muted: {type: boolean, description: All of its alerts are.}
        notify_severity: {enum: [info, warning, critical, null], description: The highest among alerts that are not muted.}
        alerts:
          description: For each of `streams`, its chief alert, with `muted` and the main fields of an Alert.
          type: array
          items: {type: object}

    Mute:
      type: object
      required: [end_time]
      properties:
        <<: *selector
        id: {type: string, readOnly: true}
        start_time: {type: number, description: Now by default.}
        end_time: {type: number}
        comment: {type: string, maxLength: 1000}

    Alert:
      type: object
      required: [id, stream, kind, severity, start, fired, paged, end, start_time, fired_time, paged_time, end_time,
        peak, threshold, observed, expected, lower, upper, summary, outcome, blame]
      properties:
        id: {type: string}
        stream: {type: string}
        labels: {type: object, additionalProperties: {type: string}, description: The stream's.}
        away: {type: boolean, description: "It was critical and has closed, but the values have not returned."}
        kind: {enum: [anomaly, spike, level shift, drift, shape, noise, stuck, relation, silent, limit]}
        severity: {$ref: "#/components/schemas/Severity"}
        start: {$ref: "#/components/schemas/Count", description: The index where the anomaly began.}
        fired: {$ref: "#/components/schemas/Count", description: The index that raised the alert.}
        paged: {type: [integer, "null"], description: The index at which it turned critical.}
        end: {type: [integer, "null"], description: Null while the alert is open.}
        start_time:
          type: [number, "null"]
          description: Null if that row is no longer kept. A stream's `alert` has it only if `start` is `fired`.
        fired_time: {type: number}
        paged_time: {type: [number, "null"]}
        end_time: {type: [number, "null"]}
        peak: {type: [number, "null"], description: The highest score. Null for a silence.}
        threshold: {type: [number, "null"], description: When it fired. Null for a silence.}
        observed: {type: [number, "null"], description: "The value at the peak, of the channel blamed first."}
        expected: {type: [number, "null"], description: What the detector expected there.}
        lower: {type: [number, "null"], description: "The band's lower edge there; for the kind `limit`, `min`."}
        upper: {type: [number, "null"], description: "Its upper edge, or `max`."}
        summary: {type: string, examples: ["41 requests/s, where 210 to 260 is usual on a Wednesday at 15:00 UTC"]}
        outcome:
          description: >-
            `recovered` if the signal came back, `adapted` if it stayed changed and was learned, and
            `interrupted` if the stream relearned, ended or expired first.
          enum: [recovered, adapted, interrupted, null]
        blame:
          description: The channels behind it, worst first. Empty for a single channel.
          type: array
          maxItems: 5
          items:
            type: object
            required: [channel, name]
            properties:
              channel: {$ref: "#/components/schemas/Count"}
              name: {type: [string, "null"]}
