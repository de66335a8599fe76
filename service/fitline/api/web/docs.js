SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  tryItOutEnabled: true,
  validatorUrl: null,
});
