apiVersion: v2
name: psmdb-operator
description: A stand-in for Percona's chart, written for the driftlens demo. It cannot run an operator.
version: 0.1.0
appVersion: 1.16.0
