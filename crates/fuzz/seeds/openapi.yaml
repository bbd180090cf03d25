openapi: 3.1.0
servers: [{ url: "https://{host}/v1", variables: { host: { default: a.test } } }]
paths:
  /pets:
    get:
      responses:
        "200": { content: { application/json: { schema: { type: array, minItems: 1, maxItems: 3, items: { $ref: "#/components/schemas/Pet" } } } } }
        4XX: { content: { text/plain: { examples: { a: { value: none } } } } }
    post:
      responses: { "201": { headers: { location: { schema: { type: string, format: uri } } } } }
  /pets/{id}:
    parameters: [{ name: id, in: path, schema: { type: integer } }]
    get:
      responses: { default: { content: { application/json: { schema: { $ref: "#/components/schemas/Pet" } } } } }
components:
  schemas:
    Pet:
      required: [id]
      properties:
        id: { type: integer, minimum: 1, exclusiveMaximum: 90, multipleOf: 3 }
        weight: { type: [number, "null"], exclusiveMinimum: 0.5, maximum: 9, multipleOf: 0.25 }
        name: { type: string, minLength: 2, maxLength: 8 }
        code: { type: string, pattern: "^[A-Z]{2}-[0-9]+$" }
        kind: { oneOf: [{ enum: [cat] }, { allOf: [{ type: string }, { format: date-time }] }] }
        friend: { $ref: "#/components/schemas/Pet" }
