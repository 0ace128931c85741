{{/* Refuses set-ups that would install and then not start, or not do what the values say. */}}
{{- define "driftlens.validate" -}}
{{- $v := .Values -}}
{{- if not (or $v.config.tokens $v.config.oidc) -}}
  {{- fail "the service does not start without sign-in: set config.tokens or config.oidc" -}}
{{- end -}}
{{- if and (gt (int $v.replicas) 1) (not $v.postgresql.existingSecret) -}}
  {{- fail "SQLite serves one replica: set replicas to 1, or postgresql.existingSecret to a Secret with a PostgreSQL URL" -}}
{{- end -}}
{{- if and $v.ingress.enabled (not $v.ingress.host) -}}
  {{- fail "ingress.enabled needs ingress.host" -}}
{{- end -}}
{{- if and $v.config.oidc (not (include "driftlens.publicURL" .)) -}}
  {{- fail "config.oidc needs an address to come back to: set config.publicURL, or enable the ingress" -}}
{{- end -}}
{{- if and $v.serviceMonitor.enabled (not $v.serviceMonitor.existingSecret) -}}
  {{- fail "/metrics needs a token: set serviceMonitor.existingSecret to a Secret that holds one" -}}
{{- end -}}
{{- if not (or $v.serviceAccount.create $v.serviceAccount.name) -}}
  {{- fail "without serviceAccount.create, serviceAccount.name must name an existing account" -}}
{{- end -}}
{{- if hasKey ($v.files | default dict) "config.yaml" -}}
  {{- fail "files cannot hold config.yaml, which is made from config" -}}
{{- end -}}
{{- range $v.rbac.extraRules -}}
  {{- if and (or (has "" .apiGroups) (has "*" .apiGroups)) (or (has "secrets" .resources) (has "*" .resources)) -}}
    {{- fail "a rule in rbac.extraRules covers Secrets: narrow it, and use rbac.readSecrets or rbac.readSecretsIn for those" -}}
  {{- end -}}
{{- end -}}
{{- include "driftlens.validateCredentials" $v -}}
{{- end }}

{{/* Each Secret and variable that the configuration names must reach the pod. */}}
{{- define "driftlens.validateCredentials" -}}
{{- $config := toJson .config -}}
{{- range regexFindAll `"/etc/secrets/[^/"]+/` $config -1 -}}
  {{- if not (has (base .) ($.existingSecrets | default list)) -}}
    {{- fail (printf "config names a file in /etc/secrets/%s: add %[1]s to existingSecrets" (base .)) -}}
  {{- end -}}
{{- end -}}
{{- $wanted := list -}}
{{- range .config.tokens }}{{ with .env }}{{ $wanted = append $wanted . }}{{ end }}{{ end -}}
{{- range regexFindAll `"(password|token|clientSecret|webhookSecret|privateKey|url)Env":"[^"]+` $config -1 -}}
  {{- $wanted = append $wanted (splitList `"` . | last) -}}
{{- end -}}
{{- $given := dict -}}
{{- range .env }}{{ $_ := set $given .name .valueFrom }}{{ end -}}
{{- range $wanted -}}
  {{- if not (get $given .) -}}
    {{- fail (printf "config reads a credential from $%s: add it to env, with valueFrom.secretKeyRef" .) -}}
  {{- end -}}
{{- end -}}
{{- end }}
