apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: train-
spec:
  entrypoint: train
  templates:
  - name: train
    container:
      image: gcr.io/acme-ml/train:1.4
      env:
      - name: GOOGLE_APPLICATION_CREDENTIALS
        value: /secret/gcp-credentials/user-gcp-sa.json
      resources:
        limits:
          nvidia.com/gpu: 1
      volumeMounts:
      - name: gcp-credentials-user-gcp-sa
        mountPath: /secret/gcp-credentials
    volumes:
    - name: gcp-credentials-user-gcp-sa
      secret:
        secretName: user-gcp-sa
