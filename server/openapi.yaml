openapi: 3.0.3
info:
  title: driftlens
  version: "1"
  description: >-
    Checks whether a GitOps change will settle, and keeps the reports. Later versions add fields, so a client should
    ignore those that it does not know. Every answer has an X-Request-Id header.
security:
  - token: []
  - {} # On loopback, or with the cookie of a person who has signed in.
paths:
  /api/v1/checks:
    get:
      operationId: listChecks
      summary: List checks, newest first and without their reports. What-ifs are left out.
      parameters:
        - {name: repo, in: query, description: The Git URL as it was posted., schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: verdict, in: query, schema: {$ref: "#/components/schemas/Verdict"}}
        - {name: pull, in: query, description: The number of a pull request., schema: {type: integer, minimum: 1}}
        - {name: watch, in: query, description: The name of a watch., schema: {type: string}}
        - {name: search, in: query, description: "Part of the repository, ref, chart name or title.", schema: {type: string}}
        - {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CheckList"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    post:
      operationId: createCheck
      summary: Check a repository.
      description: An equal request that is in flight shares its check, and so its id.
      parameters:
        - $ref: "#/components/parameters/Wait"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RepoRequest"}
      responses:
        "200": {$ref: "#/components/responses/Finished"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/checks/{id}:
    get:
      operationId: getCheck
      summary: Get a check, with its report once it is done.
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The check.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Check"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/checks/{id}/report:
    get:
      operationId: getReport
      summary: Get one view of a report.
      parameters:
        - $ref: "#/components/parameters/ID"
        - {name: format, in: query, schema: {type: string, enum: [json, text, markdown, sarif, html], default: json}}
      responses:
        "200":
          description: What `driftlens check -o FORMAT` prints.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
            text/plain:
              schema: {type: string}
            text/markdown: {}
            application/sarif+json: {}
            text/html: {}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: The check has failed, or is not finished; then there is a Retry-After.
          headers:
            Retry-After: {schema: {type: integer, minimum: 1}}
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/checks/{id}/rerun:
    post:
      operationId: rerunCheck
      summary: Start a check with the request of an earlier one.
      description: A pull request's check updates its comment and status, and a watch's check its notifications.
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Wait"
      responses:
        "200": {$ref: "#/components/responses/Finished"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: The pull request has a newer commit, or the check is a what-if.
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/chart-checks:
    post:
      operationId: createChartCheck
      summary: Check a chart with posted values, offline.
      description: The chart is rendered before the answer, to find the secrets in the values. Only stand-ins are stored.
      parameters:
        - $ref: "#/components/parameters/Wait"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ChartRequest"}
      responses:
        "200": {$ref: "#/components/responses/Finished"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422":
          description: The chart cannot be fetched, or does not render with the values. Nothing is stored.
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/watches:
    get:
      operationId: listWatches
      summary: List the configured watches, with what their last checks found.
      responses:
        "200":
          description: All watches.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/WatchList"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/v1/openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: Get this document.
      responses:
        "200":
          description: This document.
          content:
            application/yaml:
              schema: {type: object}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    Wait: {name: wait, in: query, description: Answer only once the check is finished., schema: {type: boolean, default: false}}
  headers:
    Location: {required: true, description: The path of the check in this API., schema: {type: string}}
    RetryAfter: {required: true, description: The seconds to wait., schema: {type: integer, minimum: 1}}
  responses:
    Accepted:
      description: The check is stored, and will finish.
      headers:
        Location: {$ref: "#/components/headers/Location"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Check"}
    Finished:
      description: With `wait`, the finished check.
      headers:
        Location: {$ref: "#/components/headers/Location"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Check"}
    BadRequest:
      description: The request is malformed, or names an unknown field, parameter or cluster.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unauthorized:
      description: No valid token.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Forbidden:
      description: An address is off the allow-list or may not see the cluster, or Host or Origin is wrong.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    NotFound:
      description: No such check, or it has expired.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    TooLarge:
      description: The body or its values are too large.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    TooMany:
      description: The queue is full, the client is too fast, or too many charts are being rendered.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Internal:
      description: A fault of the service. Its log has the cause under the request id.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unavailable:
      description: The database is down, or the service is stopping. A Location names a check that was stored all the same.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Problem:
      description: "An error, as in RFC 9457."
      type: object
      additionalProperties: false
      required: [title, status, detail, requestId]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: The cause.}
        requestId: {type: string, description: The id of the request in the service's log.}
    RepoRequest:
      type: object
      additionalProperties: false
      required: [repo]
      properties:
        repo: {type: string, description: "The Git URL, without credentials."}
        ref: {type: string, description: "A branch, tag or commit. The default is the repository's HEAD."}
        base: {type: string, description: "What ref is compared with, at their merge base."}
        path: {type: string, description: The folder to search for Applications.}
        cluster: {type: string, description: The configured cluster that stands for in-cluster.}
    ChartRequest:
      type: object
      additionalProperties: false
      required: [chart]
      properties:
        chart: {type: string, description: "The name of a chart in repo, or an oci:// reference."}
        repo: {type: string, description: "The https://, http:// or oci:// URL of a chart repository."}
        version: {type: string, description: A version or range. The default is the newest stable one.}
        release: {type: string, description: The default is the chart's name.}
        namespace: {type: string, description: "The default is \"default\"."}
        kubeVersion: {type: string, description: The version of Kubernetes to render for.}
        values: {type: string, description: YAML text of at most 1 MiB. The report calls it values.yaml.}
    Status:
      description: "done means that there is a report, whatever its verdict; failed means that there is none."
      type: string
      enum: [queued, running, done, failed]
    Check:
      type: object
      additionalProperties: false
      required: [id, status, url, request, created]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        url: {type: string, description: The check's page.}
        request: {$ref: "#/components/schemas/Request"}
        stage: {type: string, description: What a running check is doing.}
        verdict: {$ref: "#/components/schemas/Verdict"}
        created: {type: string, format: date-time}
        finished: {type: string, format: date-time}
        supersededBy: {type: string, description: The check of the newer push that ended this one.}
        error: {type: string, description: Why the check failed.}
        report: {$ref: "#/components/schemas/Report"}
    CheckList:
      type: object
      additionalProperties: false
      required: [checks]
      properties:
        checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
        next: {type: string, description: The after of the next page. The last page has none.}
    Request:
      description: What was asked for.
      type: object
      additionalProperties: false
      properties:
        repo: {type: string}
        ref: {type: string}
        base: {type: string}
        path: {type: string}
        cluster: {type: string}
        chart: {$ref: "#/components/schemas/Chart"}
        pull: {$ref: "#/components/schemas/Pull"}
        watch: {type: string, description: The watch that started the check.}
        whatIf: {type: string, description: "The check whose files were edited in its page for this one, which is kept for a week."}
    Chart:
      description: The chart of a chart check. Its values are not shown.
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        repo: {type: string}
        version: {type: string}
        release: {type: string}
        namespace: {type: string}
        kubeVersion: {type: string}
    Pull:
      description: The pull request that started the check.
      type: object
      additionalProperties: false
      required: [forge, project, number, fork]
      properties:
        forge: {type: string, description: The forge's name in the configuration.}
        project: {type: string}
        number: {type: integer}
        title: {type: string}
        url: {type: string}
        fork: {type: boolean}
    WatchList:
      type: object
      additionalProperties: false
      required: [watches]
      properties:
        watches: {type: array, items: {$ref: "#/components/schemas/Watch"}}
    Watch:
      type: object
      additionalProperties: false
      required: [name, repo, apps]
      properties:
        name: {type: string}
        repo: {type: string}
        cluster: {type: string}
        checkId: {type: string, description: The last check that finished.}
        url: {type: string, description: Its page.}
        checked: {type: string, format: date-time}
        error: {type: string, description: Why it failed.}
        apps: {type: array, items: {$ref: "#/components/schemas/WatchedApp"}}
    WatchedApp:
      type: object
      additionalProperties: false
      required: [name, errored, errors, warnings, outOfSync]
      properties:
        name: {type: string}
        errored: {type: boolean, description: The app could not be checked.}
        errors: {type: integer, description: Findings of that severity.}
        warnings: {type: integer, description: Findings of that severity.}
        outOfSync: {type: integer, description: Objects that differ from live state.}

    Report:
      description: "The result of a check, as `driftlens check -o json` prints it. Secrets are masked."
      type: object
      additionalProperties: false
      required: [schemaVersion, verdict, apps]
      properties:
        schemaVersion: {type: integer, enum: [1]}
        verdict: {$ref: "#/components/schemas/Verdict"}
        repo: {type: string}
        revision: {type: string, description: The commit that was checked.}
        base: {type: string}
        live: {type: string, enum: [cluster, snapshot, argocd], description: Where live state came from. An offline check has none.}
        apps: {type: array, items: {$ref: "#/components/schemas/App"}}
        unaffected: {type: array, items: {type: string}, description: "The apps that the change cannot touch, which were not checked."}
        notChecked: {type: array, items: {type: string}, description: What was left out that belongs to no one app.}
    Verdict:
      description: error means that an app could not be checked.
      type: string
      enum: [pass, warn, fail, error]
    App:
      description: The result for one Application.
      type: object
      additionalProperties: false
      required: [name, namespace, notChecked, restarts, mayRestart, findings, resources]
      properties:
        name: {type: string}
        namespace: {type: string, description: Its destination.}
        cluster: {type: string, description: Its destination.}
        file: {type: string, description: Where it is defined.}
        line: {type: integer}
        action: {type: string, enum: [added, removed], description: Set where the change adds or deletes the Application itself.}
        error: {type: string, description: Set only where the app could not be checked.}
        notChecked: {type: array, items: {type: string}, description: "What was left out, and why."}
        restarts: {type: array, items: {$ref: "#/components/schemas/Workload"}, description: What a sync restarts.}
        mayRestart: {type: array, items: {$ref: "#/components/schemas/Workload"}, description: What cannot be decided.}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        silenced: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: The findings that a comment in the repository silences.}
        resources: {type: array, items: {$ref: "#/components/schemas/Resource"}}
    Workload:
      description: Something that runs pods.
      type: object
      additionalProperties: false
      required: [kind, name]
      properties:
        kind: {type: string}
        name: {type: string}
        namespace: {type: string}
        pods: {type: integer, description: "How many pods restart, where that is known."}
        note: {type: string}
    Ref:
      description: The name of an object.
      type: object
      additionalProperties: false
      required: [group, kind, namespace, name]
      properties:
        group: {type: string}
        kind: {type: string}
        namespace: {type: string}
        name: {type: string}
    Finding:
      type: object
      additionalProperties: false
      required: [rule, severity, effect, message, introduced, causes]
      properties:
        rule: {type: string}
        severity: {type: string, enum: [error, warning, info]}
        effect: {$ref: "#/components/schemas/Effect"}
        message: {type: string, description: What will happen.}
        introduced: {type: boolean, description: False where the base has the finding too. Then it does not count towards the verdict.}
        resource: {$ref: "#/components/schemas/Ref"}
        field: {type: string}
        causes: {type: array, items: {$ref: "#/components/schemas/Cause"}}
        evidence: {type: array, items: {type: string}}
        advice: {type: array, items: {type: string}, description: "What to do. Where that is a decision, each entry is one choice."}
        links: {type: array, items: {type: string}}
        fix: {$ref: "#/components/schemas/Fix"}
        reason: {type: string, description: Why a silenced finding was silenced.}
    Effect:
      description: What happens to the user.
      type: string
      enum: [never-syncs, restart-loop, rollout, apply-fails, operator-fails, ignored-value, data-loss, live-drift]
    Cause:
      description: A place in the inputs that decides a field.
      type: object
      additionalProperties: false
      required: [path, role]
      properties:
        path: {type: string, description: "A values path, or a field of a manifest or Application. It is empty for a template."}
        role: {type: string, enum: [value, default, unset, removed, template, manifest, application]}
        file: {type: string, description: "Relative to the repository's root, or to repo where that is set."}
        repo: {type: string, description: "Another repository, or a chart."}
        line: {type: integer}
        text: {type: string, description: That line.}
    Fix:
      description: An edit that cures a finding.
      type: object
      additionalProperties: false
      required: [summary, patch, verified]
      properties:
        summary: {type: string}
        patch: {type: string, description: A unified diff from the repository's root.}
        verified: {type: boolean, description: A check with the patch applied lost the finding and gained no worse one.}
    Resource:
      description: An object of an app. change is base to head and live is live to head; each is absent where nothing differs.
      type: object
      additionalProperties: false
      required: [group, kind, namespace, name]
      properties:
        group: {type: string}
        kind: {type: string}
        namespace: {type: string}
        name: {type: string}
        hook: {type: string, description: "The phase of a hook, or \"never\" for one that Argo CD does not run."}
        sync: {type: string, enum: [synced, out-of-sync, unknown], description: Absent where live state does not cover the object.}
        change: {$ref: "#/components/schemas/Diff"}
        live: {$ref: "#/components/schemas/Diff"}
    Action:
      description: What happens to an object or field.
      type: string
      enum: [added, changed, removed, reordered]
    Diff:
      description: How one object differs between two states.
      type: object
      additionalProperties: false
      required: [action]
      properties:
        action: {$ref: "#/components/schemas/Action"}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
        object: {type: string, description: The YAML of an added or removed object.}
        summary: {type: array, items: {type: string}, description: Stands in for the fields of a CustomResourceDefinition's schema.}
        causes: {type: array, items: {$ref: "#/components/schemas/Cause"}, description: "Why a whole object is added or removed, or why the summary's changes come about."}
    Field:
      description: One difference.
      type: object
      additionalProperties: false
      required: [path, action]
      properties:
        path: {type: string}
        action: {$ref: "#/components/schemas/Action"}
        before: {type: string, description: "YAML. A secret is <masked>, and unstable output <random>."}
        after: {type: string}
        lines: {type: string, description: "A unified diff, in place of before and after where both are text of several lines."}
        hidden: {type: boolean, description: An ignore rule keeps Argo CD from seeing the difference.}
        drift: {type: boolean, description: The change being checked did not bring about this difference from live state.}
        manager: {type: string, description: "Who last wrote the live field, where that was not Argo CD."}
        causes: {type: array, items: {$ref: "#/components/schemas/Cause"}}
