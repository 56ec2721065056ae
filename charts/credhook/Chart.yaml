apiVersion: v2
name: credhook
description: Gives pods their pull secrets and GCP credentials, and Kubeflow Profiles valid plugins
type: application
version: 0.2.0
appVersion: 0.2.0
# The first release with stable matchConditions and ValidatingAdmissionPolicy.
kubeVersion: ">=1.30.0-0"
keywords: [admission-webhook, image-pull-secrets, gcp, kubeflow]
