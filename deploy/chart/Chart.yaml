apiVersion: v2
name: driftlens
description: The driftlens service, which checks whether GitOps changes will settle
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.27.0-0"
