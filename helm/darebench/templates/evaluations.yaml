{{- if .Values.evaluations }}
# Its name is the same in every release, so Helm refuses a second one that would act on the same Evaluations.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "darebench.metadata" (list . "controller" "darebench-evaluations-claim") | nindent 2 }}
{{- end }}
