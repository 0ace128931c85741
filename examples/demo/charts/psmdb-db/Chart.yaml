apiVersion: v2
name: psmdb-db
description: A stand-in for Percona's chart, written for the driftlens demo. It cannot run a database.
version: 0.1.0
appVersion: 1.16.0
