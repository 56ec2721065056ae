apiVersion: v1
kind: Service
metadata:
  {{- include "credhook.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "credhook.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: ops, port: 8080, targetPort: ops}
