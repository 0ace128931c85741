apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Store, plural: stores}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [engine]
              properties:
                engine:
                  type: string
                  x-kubernetes-validations: [{rule: self == oldSelf, message: engine is immutable}]
                size: {type: integer, minimum: 1, default: 3}
                tier: {type: string, enum: [small, large]}
                password: {type: string, pattern: "^[a-z]+$"}
                cpu: {x-kubernetes-int-or-string: true}
                note: {type: string, nullable: true}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                options: {type: object, additionalProperties: {type: string}}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                shards:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      zone: {type: string}
                      weight: {type: integer, default: 1}
                users:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      role: {type: string, default: reader}
